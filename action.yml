name: tf2nnpkg
description: Compile TensorFlow, Keras and TensorFlow Lite models into nnpackages, and check them against a baseline
inputs:
  models:
    description: >-
      The models, of any format, one on a line. A frozen graph NAME.pb takes the NAME.info beside it.
      In the other inputs, {name} stands for the name of each model's file, without its ending, or of its folder
  graphdef:
    description: One frozen GraphDef, in place of models
  saved-model:
    description: One SavedModel's folder, in place of models
  info:
    description: The .info file
  output:
    description: The folder in which to make each package's folder, or an archive such as dist/{name}.zip
    default: .
  target:
    description: z16, z17 or cpu
    default: z16
  min-nnpa-share:
    description: Fail if a smaller share of the work is placed on NNPA
    default: "0"
  flags:
    description: More arguments for tf2nnpkg, one on a line
  inputs:
    description: Input files for a run of the package, one on a line
  expect:
    description: The expected outputs of that run, one on a line, or NAME=FILE for only some
  tolerance:
    description: The relative L2 error to accept in floats, in place of nnrun's default
  integer-tolerance:
    description: The share of an output's integers or bools that may differ; by default none
  max-fallbacks:
    description: Fail if more regions fall back to the CPU in that run
    default: "-1"
  baseline:
    description: The release to compare with, such as released/{name}.zip. A change that would break a caller fails
  truth:
    description: The right answers for inputs, with which the accuracy of the model and of the baseline is measured
  max-accuracy-drop:
    description: Fail if the accuracy is lower than the baseline's by more than this
  diff-flags:
    description: More arguments for nnrun diff, one on a line
  test-input:
    description: Input files to store in the package as its own test, which is then run; one on a line
  reports:
    description: The folder for the JSON and JUnit files; by default a temporary one
outputs:
  packages:
    description: The packages that were made, one on a line
    value: ${{ steps.compile.outputs.packages }}
  reports:
    description: The folder of the JSON and JUnit files, which is there when a gate fails too
    value: ${{ steps.compile.outputs.reports }}
  package:
    description: The first model's package
    value: ${{ steps.compile.outputs.package }}
  sha256:
    description: The digest of its circle file
    value: ${{ steps.compile.outputs.sha256 }}
runs:
  using: composite
  steps:
    - uses: actions/setup-go@v7
      with:
        go-version: "1.26"
        cache: false
    - name: Build tf2nnpkg and nnrun
      shell: bash
      run: |
        CGO_ENABLED=0 go -C "$GITHUB_ACTION_PATH" build -o "$RUNNER_TEMP/tf2nnpkg/" ./cmd/...
        echo "$RUNNER_TEMP/tf2nnpkg" >>"$GITHUB_PATH"
    - id: compile
      name: Compile and check
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/tools/action.sh"
      env:
        MODELS: ${{ inputs.models }}
        GRAPHDEF: ${{ inputs.graphdef }}
        SAVED_MODEL: ${{ inputs.saved-model }}
        INFO: ${{ inputs.info }}
        OUTPUT: ${{ inputs.output }}
        TARGET: ${{ inputs.target }}
        MIN_NNPA_SHARE: ${{ inputs.min-nnpa-share }}
        FLAGS: ${{ inputs.flags }}
        INPUTS: ${{ inputs.inputs }}
        EXPECT: ${{ inputs.expect }}
        TOLERANCE: ${{ inputs.tolerance }}
        INTEGER_TOLERANCE: ${{ inputs.integer-tolerance }}
        MAX_FALLBACKS: ${{ inputs.max-fallbacks }}
        BASELINE: ${{ inputs.baseline }}
        TRUTH: ${{ inputs.truth }}
        MAX_ACCURACY_DROP: ${{ inputs.max-accuracy-drop }}
        DIFF_FLAGS: ${{ inputs.diff-flags }}
        TEST_INPUT: ${{ inputs.test-input }}
        REPORTS: ${{ inputs.reports }}
