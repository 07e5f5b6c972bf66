"""Generates and compiles the programs that the benchmark links."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

KERNELS = 8

_KERNEL = """
  queue.parallel_for<class Kernel{source}_{kernel}>(sycl::range<1>(size), [=](sycl::id<1> i) {{
    float x = data[i];
    for (int step = 0; step < {steps}; ++step) {{
      x = sycl::sin(x + {phase}f) + sycl::cos(x * 0.{kernel}5f) + sycl::exp(-x * x);
      x = sycl::tanh(x) + sycl::log(2.0f + x * x) + sycl::pow(1.5f + sycl::fabs(x), 0.{kernel}3f);
    }}
    data[i] = x;
  }}).wait();"""

_SOURCE = """#include <sycl/sycl.hpp>
{padding}
double run{source}(sycl::queue &queue, float *data, size_t size) {{{kernels}
  return data[0] + data[size - 1] + {offset};
}}
"""

_MAIN = """#include <chrono>
#include <cstdio>
#include <sycl/sycl.hpp>
{declarations}
int main() {{
  const size_t size = 1 << 16;
  sycl::queue queue;
  float *data = sycl::malloc_shared<float>(size, queue);
  const auto start = std::chrono::steady_clock::now();
  for (auto run : {{{functions}}}) {{
    for (size_t i = 0; i < size; ++i) data[i] = i * 1e-4f;
    std::printf("%.6f\\n", run(queue, data, size));
  }}
  std::printf("program {number}\\n");
  const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
  std::fprintf(stderr, "%f\\n", spent.count());
}}
"""

_TINY = """#include <sycl/sycl.hpp>
#define NAME Tiny_NUMBER_with_a_name_too_long_to_be_split_into_immediates
class NAME;
extern "C" int tiny_NUMBER() {
  sycl::queue queue;
  int *cell = sycl::malloc_shared<int>(1, queue);
  queue.single_task<NAME>([=] { *cell = 21; }).wait();
  return *cell;
}
"""


def source_text(source, kernel_edit=0, host_edit=0):
    """Return a source's text. A kernel edit changes a constant; a host edit moves each line."""
    kernels = "".join(
        _KERNEL.format(
            source=source,
            kernel=kernel,
            steps=3 + kernel,
            phase=f"{source + kernel_edit * (kernel == KERNELS - 1)}.{kernel}",
        )
        for kernel in range(KERNELS)
    )
    padding = "// edited\n" * host_edit
    return _SOURCE.format(source=source, kernels=kernels, offset=host_edit, padding=padding)


def main_text(sources, number=0):
    declarations = "".join(
        f"double run{s}(sycl::queue &, float *, size_t);\n" for s in range(sources)
    )
    functions = ", ".join(f"run{source}" for source in range(sources))
    return _MAIN.format(declarations=declarations, functions=functions, number=number)


def compile_all(folder, flags, texts, jobs):
    """Compile the sources that changed since the last run. `texts` maps names to source text."""
    folder.mkdir(parents=True, exist_ok=True)

    def compile_one(name):
        source, target = folder / f"{name}.cpp", folder / f"{name}.o"
        if not target.exists() or not source.exists() or source.read_text() != texts[name]:
            target.unlink(missing_ok=True)
            source.write_text(texts[name])
            subprocess.run(["icpx", *flags, "-c", source, "-o", target], check=True)
        return target

    with ThreadPoolExecutor(jobs) as pool:
        return list(pool.map(compile_one, texts))


def many_objects(folder, count):
    """Make one-kernel objects by renaming symbols in one, since compiling all would take hours."""
    (template,) = compile_all(folder, ["-fsycl", "-O2"], {"template": _TINY}, 1)
    content = template.read_bytes()
    objects = [Path(folder, f"tiny{number}.o") for number in range(count)]
    for number, path in enumerate(objects):
        path.write_bytes(content.replace(b"NUMBER", b"%06d" % number))
    names = ["tiny_000000", f"tiny_{count - 1:06}"]
    text = f'#include <cstdio>\nextern "C" int {"(), ".join(names)}();\n'
    text += f'int main() {{ std::printf("%d\\n", {"() + ".join(names)}()); }}\n'
    return [*compile_all(folder, [], {f"main{count}": text}, 1), *objects]
