apiVersion: v2
name: cache
description: One Memcached server
version: 0.1.0
