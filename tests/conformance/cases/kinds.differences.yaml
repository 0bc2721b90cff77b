# The recorded cases to which the harness gives another answer than kube-apiserver 1.34.3. Each is a strict expected failure.
definition-create-03e14afb:
  "A list is refused where a schema asks for a string with a format; the real server lets any list through"
definition-create-c841d6dc:
  "An empty `x-kubernetes-list-map-keys` at a schema's root counts as none; the real server refuses it"
definition-fresh-update-128d5f13:
  "A schema's `items` that is text fails to decode (400), where the real server reads none and goes on to validate (422)"
event-create-8fecf055:
  "An Event with no metadata is also refused for its missing name"
pod-containers-create-05b51566:
  "A `runtimeClassName` that is no valid path segment gets a 403, where the real server answers 500"
pod-resources-create-0c84df0a:
  "The real server misspells the field as `downwarAPI`"
pod-resources-create-0e925399:
  "A `runtimeClassName` that is no valid path segment gets a 403, where the real server answers 500"
pod-volumes-create-1ba045ee:
  "The real server misspells the field as `downwarAPI`"
pod-volumes-create-ae21ca89:
  "The real server misspells the field as `downwarAPI`"
