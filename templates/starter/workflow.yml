name: Model review

on:
  schedule:
    - cron: "17 5 * * 1"
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      - name: Install evalreport
        env:
          # A repository variable: the git+https URL, or the path, of your copy of evalreport.
          EVALREPORT_SOURCE: ${{ vars.EVALREPORT_SOURCE }}
        run: pip install "${EVALREPORT_SOURCE:?Set this repository variable to the git URL of evalreport}"

      - name: Restore earlier runs
        uses: actions/cache/restore@v4
        with:
          path: history
          key: evalreport-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: evalreport-

      # Add the step that writes predictions.csv here.

      - name: Build the report
        run: evalreport build --config evalreport.toml --notebook notebooks/report.ipynb --timeout 1500

      - name: Show the summary
        if: ${{ !cancelled() }}
        run: if [ -f out/summary.md ]; then cat out/summary.md >> "$GITHUB_STEP_SUMMARY"; fi

      - name: Upload the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: model-review
          path: out/

      - name: Keep this run
        if: ${{ !cancelled() && github.event_name != 'pull_request' }}
        uses: actions/cache/save@v4
        with:
          path: history
          key: evalreport-${{ github.run_id }}-${{ github.run_attempt }}
