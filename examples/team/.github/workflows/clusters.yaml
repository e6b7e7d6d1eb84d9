# Plans on each pull request, applies the reviewed plan after the merge, and looks for drift each day.
# docs/ci.md describes the IAM roles, the environment and the variables that this workflow needs.
name: Clusters

on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "17 6 * * *"

permissions: {}

env:
  # keelyard applies the files in this order, and stops at the first failure.
  FILES: clusters/dev.yaml clusters/prod-east.yaml clusters/prod-west.yaml

defaults:
  run:
    shell: bash

jobs:
  plan:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-24.04
    permissions: {contents: read, id-token: write, pull-requests: write}
    concurrency:
      group: plan-${{ github.ref }}
      cancel-in-progress: true
    steps:
      - &check-out
        uses: actions/checkout@v7
        with: {persist-credentials: false}
      - &install
        name: Install keelyard
        env:
          URL: ${{ vars.KEELYARD_URL }}
          SHA256: ${{ vars.KEELYARD_SHA256 }}
        working-directory: ${{ runner.temp }}
        run: |
          curl --fail --location --output keelyard.tar.gz "$URL"
          sha256sum --check <<<"$SHA256  keelyard.tar.gz"
          mkdir keelyard
          tar --extract --file keelyard.tar.gz --directory keelyard --strip-components 1
          echo "$PWD/keelyard/bin" >>"$GITHUB_PATH"
      - &sign-in-to-read
        uses: aws-actions/configure-aws-credentials@v6
        with:
          role-to-assume: arn:aws:iam::123456789012:role/pull-requests
          aws-region: us-east-1
      - name: Plan
        run: |
          read -ra files <<<"$FILES"
          keelyard plan "${files[@]}" --out "$RUNNER_TEMP/plan.json" --output markdown >"$RUNNER_TEMP/comment.md"
      - name: Comment on the pull request
        # The comment also tells which plans have failed.
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          [ -s "$RUNNER_TEMP/comment.md" ] || echo "The plan has failed. See the log." >"$RUNNER_TEMP/comment.md"
          gh pr comment "$NUMBER" --edit-last --create-if-none --body-file "$RUNNER_TEMP/comment.md"
      - uses: actions/upload-artifact@v7
        with:
          name: plan
          path: ${{ runner.temp }}/plan.json

  apply:
    if: github.event_name == 'push'
    runs-on: ubuntu-24.04
    # Only this environment has the secrets, and only its jobs may assume the role `deploy`.
    environment: production
    permissions: {actions: read, contents: read, id-token: write, pull-requests: read}
    concurrency: apply
    steps:
      - *check-out
      - *install
      - name: Download the plan that was reviewed
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          reviewed=$(gh api "repos/$GITHUB_REPOSITORY/commits/$GITHUB_SHA/pulls" --jq '.[0].head.sha')
          : "${reviewed:?no pull request has this commit}"
          run=$(gh run list --workflow clusters.yaml --event pull_request --commit "$reviewed" \
            --status success --limit 1 --json databaseId --jq '.[0].databaseId')
          gh run download "${run:?the pull request has no successful plan}" --name plan --dir "$RUNNER_TEMP"
      - uses: aws-actions/configure-aws-credentials@v6
        with:
          role-to-assume: arn:aws:iam::123456789012:role/deploy
          aws-region: us-east-1
          # Replacing the nodes of several clusters can take hours.
          role-duration-seconds: 21600
      - name: Apply
        env:
          PAYMENTS_TOKEN: ${{ secrets.PAYMENTS_TOKEN }}
        run: |
          read -ra files <<<"$FILES"
          keelyard apply "${files[@]}" --plan "$RUNNER_TEMP/plan.json"

  drift:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-24.04
    permissions: {contents: read, id-token: write}
    steps:
      - *check-out
      - *install
      - *sign-in-to-read
      - name: Fail if a cluster differs from its file
        run: |
          read -ra files <<<"$FILES"
          keelyard plan "${files[@]}" --exit-code --output markdown >>"$GITHUB_STEP_SUMMARY"
