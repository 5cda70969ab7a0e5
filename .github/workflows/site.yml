name: Site

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read
  pages: write
  id-token: write

concurrency:
  group: pages

jobs:
  publish:
    runs-on: ubuntu-latest
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      - uses: actions/setup-node@v4
        with:
          node-version: 26
      - uses: quarto-dev/quarto-actions/setup@v2
      - run: sudo apt-get update && sudo apt-get install -y libusb-1.0-0 libgl1 libegl1
      - run: pip install -c constraints.txt -e ".[dev]"
      - run: npm install --ignore-scripts
      - run: python build_site.py
      - uses: actions/upload-pages-artifact@v3
        with:
          path: _docs
      - id: deploy
        uses: actions/deploy-pages@v4
