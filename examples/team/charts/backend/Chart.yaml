apiVersion: v2
name: backend
description: A stand-in for the studio's own service, which shows how settings and secrets reach a pod.
version: 1.0.0
