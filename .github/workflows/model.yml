# An example: compile a model, check it on NNPA's emulator, and keep the package.
# In your own repository, write tf2nnpkg/tf2nnpkg@VERSION in place of ./
name: model
on: [push, pull_request]
permissions:
  contents: read
jobs:
  package:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - id: model
        uses: ./
        with:
          graphdef: testdata/digits/digits.pb
          info: testdata/digits/digits.info
          output: build
          min-nnpa-share: "0.9"
          inputs: testdata/digits/input_0.npy
          expect: testdata/digits/expected_0.npy
          max-fallbacks: "0"
      - run: nnrun compare "$PACKAGE" -i testdata/digits/input_0.npy --min-agreement 1
        env:
          PACKAGE: ${{ steps.model.outputs.package }}
      - uses: actions/upload-artifact@v7
        with:
          name: package
          path: ${{ steps.model.outputs.package }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() && steps.model.outputs.reports }}
        with:
          name: reports
          path: ${{ steps.model.outputs.reports }}
