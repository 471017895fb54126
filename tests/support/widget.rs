//! A small valid CRD in canonical form, for tests that need any CRD at all.

pub const WIDGET: &str = "\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.example.com
spec:
  group: example.com
  names:
    kind: Widget
    listKind: WidgetList
    plural: widgets
    singular: widget
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            description: |-
              What to build. Expands {{name}}.
              # Not a comment.
            properties:
              mode:
                default: \"on\"
                enum:
                - \"on\"
                - \"off\"
                type: string
              size:
                description: How large. In metres.
                minimum: 1
                type: integer
            required:
            - size
            type: object
        type: object
    served: true
    storage: true
";

/// The same CRD for another kind and group.
pub fn renamed(kind: &str, group: &str) -> String {
    WIDGET
        .replace("Widget", kind)
        .replace("widget", &kind.to_lowercase())
        .replace("example.com", group)
}
