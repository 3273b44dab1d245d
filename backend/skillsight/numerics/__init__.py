"""Model-independent numerical routines: JIT compilation, SIMD, solvers and samplers."""
