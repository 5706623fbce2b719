settings: {default: 1, deep: {default: 1, list: [0]}}
