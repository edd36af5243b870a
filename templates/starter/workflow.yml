name: Model review

on:
  schedule:
    - cron: "17 5 * * 1"
  pull_request:
  workflow_dispatch:

permissions:
  contents: write # to keep the history, which pull requests and other branches only read
  pull-requests: write # to post the summary

env:
  # Write the git+https URL, or the path, of your copy of evalreport here. A fork would get no variable.
  EVALREPORT_SOURCE: ""
  # Every run is kept on this branch, one file each. Delete the branch to start afresh.
  HISTORY_BRANCH: evalreport-history

# Only the default branch writes the history, and its runs take turns.
concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}

defaults:
  run:
    shell: bash

jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"

      - name: Install evalreport
        run: pip install "${EVALREPORT_SOURCE:?Write the git URL of evalreport at the top of this workflow}"

      - name: Restore earlier runs
        id: restore
        run: |
          # Exit code 2 means that the branch does not exist. Any other failure is no first run.
          status=0
          git ls-remote --exit-code origin "refs/heads/$HISTORY_BRANCH" || status=$?
          if [ "$status" = 0 ]; then
            git fetch --depth 1 origin "refs/heads/$HISTORY_BRANCH"
            git worktree add --detach history FETCH_HEAD
          elif [ "$status" = 2 ]; then
            echo "::notice::There is no branch $HISTORY_BRANCH, so this is the first run."
            git worktree add --detach --no-checkout history
            git -C history switch --orphan "$HISTORY_BRANCH"
          else
            echo "::error::Cannot read the branch $HISTORY_BRANCH, which holds the earlier runs."
            exit "$status"
          fi

      # Add the step that writes predictions.csv here.

      - name: Build the report
        run: |
          # A scheduled run gives its date, so that it fails if last week's predictions come again.
          if [ "${GITHUB_EVENT_NAME:-}" = schedule ]; then set -- --as-of "$(date -u +%F)"; fi
          evalreport build --config evalreport.toml --notebook notebooks/report.ipynb --timeout 1500 "$@"

      - name: Show the summary
        if: ${{ !cancelled() }}
        run: if [ -f out/summary.md ]; then cat out/summary.md >> "$GITHUB_STEP_SUMMARY"; fi

      - name: Comment on the pull request
        # A fork's token cannot write. Its summary is on the run's page.
        if: ${{ !cancelled() && github.event_name == 'pull_request' && !github.event.pull_request.head.repo.fork }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          [ -f out/summary.md ] || exit 0
          # The summary's first line marks its comment, so each push updates that one.
          MARKER=$(head -n 1 out/summary.md)
          export MARKER
          issues="repos/$GITHUB_REPOSITORY/issues"
          ours='.[] | select(.user.type == "Bot" and (.body | startswith(env.MARKER))) | .id'
          id=$(gh api --paginate "$issues/$NUMBER/comments" --jq "$ours" | tail -n 1)
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "$issues/comments/$id" --field body=@out/summary.md
          else
            gh api --silent --method POST "$issues/$NUMBER/comments" --field body=@out/summary.md
          fi

      - name: Upload the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: model-review
          path: out/

      - name: Keep this run
        # Also after a failed gate. A run that broke has added nothing.
        if: >-
          !cancelled() && steps.restore.outcome == 'success' && (github.event_name == 'schedule'
          || github.ref == format('refs/heads/{0}', github.event.repository.default_branch))
        working-directory: history
        env:
          GIT_AUTHOR_NAME: evalreport
          GIT_AUTHOR_EMAIL: evalreport@example.invalid
          GIT_COMMITTER_NAME: evalreport
          GIT_COMMITTER_EMAIL: evalreport@example.invalid
        run: |
          git add --all
          if ! git diff --cached --quiet; then
            git commit --message "Keep run $GITHUB_RUN_ID"
            git push origin "HEAD:refs/heads/$HISTORY_BRANCH"
          fi
