"""Compiles the Triton kernels with no GPU. It needs a process in which the interpreter is off."""

import triton
from triton.backends.compiler import GPUTarget

from ros2_oneformer3d.sparse import triton_kernels

CONSTANTS = {"offsets": 27, "depth": 96, "width": 80, "has_norm": True, "has_residual": True, "has_relu": True}
CONSTANTS |= {"tile_offsets": 32, "tile_rows": 64, "tile_depth": 32, "tile_width": 64, "chunk_rows": 2048}
TYPES = {"table": "*i32", "rows": "i32", "epsilon": "fp32"} | dict.fromkeys(CONSTANTS, "constexpr")

for arch in (87, 90):
    for kernel in (triton_kernels.convolve, triton_kernels.kernel_gradient):
        types = {name: TYPES.get(name, "*fp32" if "norm" in name else "*fp16") for name in kernel.arg_names}
        constants = {name: value for name, value in CONSTANTS.items() if name in types}
        built = triton.compile(triton.compiler.ASTSource(kernel, types, constants), GPUTarget("cuda", arch, 32))
        print(kernel.__name__, f"sm_{arch}", "mma" if "mma" in built.asm["ptx"] and built.asm["cubin"] else "scalar")
