name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        node: [20, 22, 24, 26]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v6
        with:
          node-version: ${{ matrix.node }}
          cache: npm
      - run: npm ci --engine-strict
      - run: npm test

  lint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v6
        with:
          node-version: 24
          cache: npm
      - run: npm ci
      - run: npm run lint
      - run: npm run typecheck

  compose:
    runs-on: ubuntu-latest
    defaults:
      run:
        working-directory: examples/docker-compose
    steps:
      - uses: actions/checkout@v5
      - run: echo "MCP_TOKEN=$(openssl rand -hex 24)" > .env
      - run: docker compose up --detach --build
      - name: Wait until both roles are healthy
        run: docker compose up --wait --wait-timeout 120 forwarder backend
      - run: docker compose exec -T forwarder server-doctor-forwarder check
      - name: Reach the backend from outside its container
        run: curl --fail http://127.0.0.1:8080/healthz
      - if: failure()
        run: docker compose logs
