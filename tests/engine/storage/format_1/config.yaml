seed: 1
analyses:
  walks: {kind: toy}
  swept: {kind: toy, sweep: {scale: [1, 2]}}
