resources:
- manager.yaml
images:
# `make deploy` sets newName to IMG.
- name: controller
  newName: @DOMAIN@/@PROJECT@:0.0.1
