# The recorded cases to which the harness gives another answer than kube-apiserver 1.34.3. Each is a strict expected failure.
autoscaler-create-16196204:
  "An empty list of scaling policies counts as none and gets the defaults; the real server refuses it"
csi-node-fresh-update-4d11e35b:
  "An empty topology key of a CSINode is refused as invalid, but not also as required"
definition-create-03e14afb:
  "A default of `[]` for a string is refused; the real server drops it as empty"
definition-create-c841d6dc:
  "An empty `x-kubernetes-list-map-keys` at a schema's root counts as none; the real server refuses it"
definition-create-e7cc5822:
  "A definition with two versions of one name gets no cause for `status.storedVersions`"
definition-fresh-update-128d5f13:
  "A schema's `items` that is text fails to decode (400), where the real server reads none and goes on to validate (422)"
definition-fresh-update-919aeee6:
  "`x-kubernetes-embedded-resource` beside `x-kubernetes-int-or-string` is refused with fewer causes"
event-create-8fecf055:
  "An Event with no metadata is also refused for its missing name"
job-used-status-63adbf5e:
  "Removing a finished Job's `completionTime` is refused with a cause of its own; the real server gives none"
pod-containers-create-05b51566:
  "A `runtimeClassName` that is no valid path segment gets a 403, where the real server answers 500"
pod-limited-create-e962873f:
  "The name of a flocker dataset is not checked for slashes"
pod-resources-create-0c84df0a:
  "The real server misspells the field as `downwarAPI`"
pod-resources-create-0e925399:
  "A `runtimeClassName` that is no valid path segment gets a 403, where the real server answers 500"
pod-volumes-create-1ba045ee:
  "The real server misspells the field as `downwarAPI`"
pod-volumes-create-ae21ca89:
  "The real server misspells the field as `downwarAPI`"
volume-fresh-update-d4b0c97d:
  "An update that makes a volume's node affinity invalid is also refused as a change; the real server says only invalid"
