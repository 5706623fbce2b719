argument_specs:
  main:
    options:
      backend:
        type: dict
        options: {kind: {}, bucket: {}, path: {}, region: {}, user: {}, password: {}, size: {}, class: {}}
        mutually_exclusive: [[bucket, path]]
        required_together: [[user, password]]
        required_one_of: [[size, class]]
        required_if: [[kind, s3, [region]]]
