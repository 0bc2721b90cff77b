apiVersion: descheduler/v1alpha2
kind: DeschedulerPolicy
profiles:
- name: bring-home
  pluginConfig:
  - name: RemovePodsViolatingNodeAffinity
    args:
      nodeAffinityType: [preferredDuringSchedulingIgnoredDuringExecution]
  # The pods on regular nodes prefer spot nodes too, but the placement policy would send them straight back.
  - name: DefaultEvictor
    args:
      labelSelector:
        matchLabels: {burst: "true"}
  plugins:
    deschedule:
      enabled: [RemovePodsViolatingNodeAffinity]
