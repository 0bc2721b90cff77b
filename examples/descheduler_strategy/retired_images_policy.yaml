apiVersion: descheduler/v1alpha2
kind: DeschedulerPolicy
profiles:
  - name: hygiene
    pluginConfig:
      - name: RemoveRetiredImages
        args:
          images: ["*:1.*"]
          minAge: 30m
    plugins:
      deschedule:
        enabled: [RemoveRetiredImages]
