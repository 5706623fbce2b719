- apiGroups: [@GROUP@]
  resources: [@PLURAL@, @PLURAL@/status, @PLURAL@/finalizers]
  verbs: [get, list, watch, update, patch]
