poll_seconds: 30
