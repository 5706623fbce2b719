# A new or changed @KIND@ runs Create. Deleting it removes all that Create deployed.
compose:
- name: Create
  deploy:
  - objects:
      file: configmap.yaml
  checkReady:
    script: ready.py
