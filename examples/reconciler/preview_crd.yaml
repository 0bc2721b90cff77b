apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: previews.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Preview, plural: previews}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [image]
              properties:
                image: {type: string}
                hours: {type: integer, default: 24}
            status:
              type: object
              properties:
                phase: {type: string}
