apiVersion: v2
name: ledger
version: 1.0.0
description: A StatefulSet that keeps one line of text on a volume, behind a load balancer
