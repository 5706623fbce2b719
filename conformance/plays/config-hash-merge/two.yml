settings: {two: 1}
