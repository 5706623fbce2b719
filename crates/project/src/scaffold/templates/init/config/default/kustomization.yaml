# Everything that `make deploy` applies.
namespace: @PROJECT@-system
namePrefix: @PROJECT@-
labels:
- pairs:
    app.kubernetes.io/name: @PROJECT@
  includeTemplates: true
resources:
- ../crd
- ../rbac
- ../manager
