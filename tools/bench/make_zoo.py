"""Generate the full-size models: python make_zoo.py OUT_DIR [NAME...] [--seed N].

Each case is a folder NAME/ holding NAME.pb (a frozen GraphDef), NAME.info, and
input_K.npy and expected_K.npy in .info order. Cases already present are kept.
ccf_lstm and ccf_gru have loops lowered to Switch/Merge; nmt keeps functional While.
Needs tensorflow 2.19 and tf_keras 2.19.
"""

import argparse
import multiprocessing
import os
import sys
import time
from pathlib import Path

NAMES = (
    "bert", "unet", "ccf_lstm", "ccf_gru", "densenet121", "densenet169",
    "densenet201", "inception_resnet_v2", "inception_v3", "nasnet_large", "nmt",
    "resnet50", "resnet101", "resnet152", "vgg16", "vgg19", "xception",
    "yolov3", "yolov4", "mobilenet_v2", "ccf_lstm_any_batch",
)  # fmt: skip


def generate(out_dir: Path, name: str, seed: int) -> None:
    os.environ["CUDA_VISIBLE_DEVICES"] = "-1"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    # Imported here so that only the child process loads TensorFlow.
    from zoo import case, catalog

    case.write(out_dir, name, catalog.build(name, seed))


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="names: " + " ".join(NAMES),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("out_dir", type=Path, metavar="OUT_DIR")
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: all")
    parser.add_argument("--seed", type=int, default=0, metavar="N")
    args = parser.parse_intermixed_args()
    if unknown := [name for name in args.names if name not in NAMES]:
        parser.error("unknown model: " + " ".join(unknown))
    if args.seed < 0:
        parser.error("--seed must not be negative")

    failed = False
    for name in args.names or NAMES:
        if (args.out_dir / name).is_dir():
            print(f"{name}: present", flush=True)
            continue
        start = time.monotonic()
        child = multiprocessing.get_context("spawn").Process(target=generate, args=(args.out_dir, name, args.seed))
        child.start()
        child.join()
        verdict = f"FAILED with status {child.exitcode}" if child.exitcode else "written"
        print(f"{name}: {verdict} in {time.monotonic() - start:.0f} s", flush=True)
        failed |= child.exitcode != 0
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
