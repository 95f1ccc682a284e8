"""Times llama.cpp and ncnn, warm, on Vulkan drivers: real_work.py NAME=MANIFEST...

Both models have random weights. Ratios compare the first driver with the second. Needs `llama-bench` on the PATH, and
the Python packages `gguf`, `ncnn` and `numpy`.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

WIDTH, HIDDEN, HEADS, LAYERS, VOCABULARY = 1024, 2816, 8, 4, 2048
PROMPT_TOKENS, GENERATED_TOKENS = 32, 8
IMAGE_SIDE = 112
# Output channels, kernel side and stride. A layer with no channels given is depthwise.
CONVOLUTIONS = [(32, 3, 2), (64, 3, 1), (0, 3, 1), (128, 1, 1), (128, 3, 2), (0, 3, 1), (256, 1, 1), (128, 3, 1)]


def write_language_model(path: Path) -> None:
    import gguf

    kinds, random = gguf.GGMLQuantizationType, np.random.default_rng(0)
    writer = gguf.GGUFWriter(path, "llama")
    for setting, value in [
        (writer.add_context_length, 512),
        (writer.add_embedding_length, WIDTH),
        (writer.add_feed_forward_length, HIDDEN),
        (writer.add_block_count, LAYERS),
        (writer.add_head_count, HEADS),
        (writer.add_vocab_size, VOCABULARY),
    ]:
        setting(value)
    writer.add_layer_norm_rms_eps(1e-6)
    writer.add_tokenizer_model("no_vocab")
    tensors = {"token_embd": (VOCABULARY, WIDTH, kinds.F16), "output": (VOCABULARY, WIDTH, kinds.Q8_0)}
    norms = ["output_norm"]
    for layer in range(LAYERS):
        norms += [f"blk.{layer}.attn_norm", f"blk.{layer}.ffn_norm"]
        tensors |= {f"blk.{layer}.attn_{part}": (WIDTH, WIDTH, kinds.Q4_0) for part in ("q", "k", "v", "output")}
        tensors |= {f"blk.{layer}.ffn_{part}": (HIDDEN, WIDTH, kinds.Q4_0) for part in ("gate", "up")}
        tensors[f"blk.{layer}.ffn_down"] = (WIDTH, HIDDEN, kinds.Q8_0)
    for name in norms:
        writer.add_tensor(f"{name}.weight", np.ones(WIDTH, np.float32))
    for name, (rows, columns, kind) in tensors.items():
        weights = random.normal(0, columns**-0.5, (rows, columns)).astype(np.float32)
        writer.add_tensor(f"{name}.weight", gguf.quants.quantize(weights, kind), raw_dtype=kind)
    for write in (
        writer.write_header_to_file,
        writer.write_kv_data_to_file,
        writer.write_tensors_to_file,
        writer.close,
    ):
        write()


def write_network(folder: Path) -> None:
    random, channels = np.random.default_rng(0), 3
    layers, weights = [f"Input input 0 1 blob0 0={IMAGE_SIDE} 1={IMAGE_SIDE} 2=3"], b""
    for number, (outputs, side, stride) in enumerate(CONVOLUTIONS):
        fan_in = side * side * (channels if outputs else 1)
        kind, groups = ("Convolution", "") if outputs else ("ConvolutionDepthWise", f" 7={channels}")
        channels = outputs or channels
        settings = f"0={channels} 1={side} 3={stride} 4={side // 2} 6={channels * fan_in} 9=1{groups}"
        layers.append(f"{kind} layer{number} 1 1 blob{number} blob{number + 1} {settings}")
        weights += bytes(4) + random.normal(0, (2 / fan_in) ** 0.5, channels * fan_in).astype(np.float32).tobytes()
    (folder / "network.param").write_text("\n".join(["7767517", f"{len(layers)} {len(layers)}", *layers, ""]))
    (folder / "network.bin").write_bytes(weights)


def infer(folder: Path, vulkan: bool, half: bool) -> tuple[np.ndarray, float]:
    """The network's output, and the best time of the inferences after the first, in milliseconds."""
    import ncnn

    net = ncnn.Net()
    net.opt.use_vulkan_compute, net.opt.use_bf16_storage = vulkan, False
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = half
    if net.load_param(str(folder / "network.param")) or net.load_model(str(folder / "network.bin")):
        sys.exit("ncnn did not load the network")
    if net.opt.use_vulkan_compute != vulkan:
        sys.exit("ncnn found no Vulkan device")
    image = np.random.default_rng(1).random((3, IMAGE_SIDE, IMAGE_SIDE), np.float32)
    times = []
    for _ in range(4):
        start = time.perf_counter()
        with net.create_extractor() as extractor:
            extractor.input("blob0", ncnn.Mat(image).clone())
            output = np.array(extractor.extract(f"blob{len(CONVOLUTIONS)}")[1])
        times.append(1000 * (time.perf_counter() - start))
    net.clear()
    return output, min(times[1:])


def time_ncnn(folder: Path) -> None:
    import ncnn

    expected, _ = infer(folder, False, False)
    results = {}
    for name, half, tolerance in [("fp32", False, 1e-3), ("fp16", True, 1e-1)]:
        output, results[f"ncnn {name}, ms an inference"] = infer(folder, True, half)
        if not np.abs(output - expected).max() <= tolerance * np.abs(expected).max():
            sys.exit(f"ncnn's {name} result differs from that of its CPU path")
    ncnn.destroy_gpu_instance()
    print(json.dumps(results))


def measure(folder: Path, manifest: str, clients: list[str]) -> dict[str, float]:
    environment = os.environ | {"VK_DRIVER_FILES": manifest, "GGML_VK_VISIBLE_DEVICES": "0"}

    def output_of(*command: object) -> str:
        return subprocess.run(
            list(map(str, command)), env=environment, stdout=subprocess.PIPE, text=True, check=True
        ).stdout

    results: dict[str, float] = {}
    if "llama" in clients:
        sizes = ["-p", PROMPT_TOKENS, "-n", GENERATED_TOKENS, "-r", 2]
        for test in json.loads(
            output_of("llama-bench", "-m", folder / "model.gguf", "-dev", "Vulkan0", *sizes, "-o", "json")
        ):
            results[f"llama.cpp {'prompt' if test['n_prompt'] else 'generation'}, ms a token"] = 1000 / max(
                test["samples_ts"]
            )
    if "ncnn" in clients:
        results |= json.loads(output_of(sys.executable, __file__, "--ncnn-in", folder))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("drivers", nargs="*", metavar="NAME=MANIFEST")
    parser.add_argument("--only", choices=["llama", "ncnn"])
    parser.add_argument("--ncnn-in", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.ncnn_in:
        return time_ncnn(options.ncnn_in)
    if not options.drivers or not all("=" in driver for driver in options.drivers):
        parser.error("name each driver as NAME=MANIFEST")
    clients = [options.only] if options.only else ["llama", "ncnn"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_network(folder)
        if "llama" in clients:
            write_language_model(folder / "model.gguf")
        drivers = dict(driver.split("=", 1) for driver in options.drivers)
        results = {name: measure(folder, manifest, clients) for name, manifest in drivers.items()}
    for test in next(iter(results.values())):
        times = [result[test] for result in results.values()]
        cells = [f"{name} {milliseconds:.1f}" for name, milliseconds in zip(results, times)]
        print(f"{test}: {', '.join(cells)}" + (f": {times[1] / times[0]:.1f}x" if len(times) > 1 else ""))


if __name__ == "__main__":
    main()
