// SUNDIALS' vector operations for a length that is known at compile time. Its own spend most of
// their time on calls and special cases when a vector has only some tens of elements.
#pragma once

#include <nvector/nvector_serial.h>

#include <algorithm>
#include <cmath>

#include "structure.h"

namespace odebayes {

inline double* at(N_Vector v) { return NV_DATA_S(v); }

// `out` may be the very array that `element` reads.
inline void assign(double* out, auto element) {
#pragma omp simd
    for (int i = 0; i < STATES; ++i) out[i] = element(i);
}

inline double sum(auto element) {
    double total = 0;
#pragma omp simd reduction(+ : total)
    for (int i = 0; i < STATES; ++i) total += element(i);
    return total;
}

inline bool finite(double const* values) {
    return sum([=](int i) { return 0 * values[i]; }) == 0;
}

namespace vectors {

inline void linear_sum(double a, N_Vector x, double b, N_Vector y, N_Vector z) {
    assign(at(z), [=, x = at(x), y = at(y)](int i) { return a * x[i] + b * y[i]; });
}

inline void scale(double c, N_Vector x, N_Vector z) {
    assign(at(z), [=, x = at(x)](int i) { return c * x[i]; });
}

inline void constant(double c, N_Vector z) {
    assign(at(z), [=](int) { return c; });
}

inline double squares(N_Vector x, N_Vector w) {
    return sum([x = at(x), w = at(w)](int i) { return (x[i] * w[i]) * (x[i] * w[i]); });
}

inline double norm(N_Vector x, N_Vector w) { return std::sqrt(squares(x, w) * (1.0 / STATES)); }

}  // namespace vectors

// Clones of `v` inherit the operations.
inline void specialise(N_Vector v) {
    using namespace vectors;
    using Many = N_Vector*;
    auto& ops = *v->ops;
    ops.nvlinearsum = linear_sum;
    ops.nvscale = scale;
    ops.nvconst = constant;
    ops.nvwrmsnorm = norm;
    ops.nvwsqrsumlocal = squares;
    ops.nvabs = [](N_Vector x, N_Vector z) {
        assign(at(z), [x = at(x)](int i) { return std::abs(x[i]); });
    };
    ops.nvinv = [](N_Vector x, N_Vector z) {
        assign(at(z), [x = at(x)](int i) { return 1 / x[i]; });
    };
    ops.nvlinearcombination = [](int n, double* c, Many x, N_Vector z) {
        scale(c[0], x[0], z);
        for (int k = 1; k < n; ++k) linear_sum(c[k], x[k], 1, z, z);
        return 0;
    };
    ops.nvscaleaddmulti = [](int n, double* c, N_Vector x, Many y, Many z) {
        for (int k = 0; k < n; ++k) linear_sum(c[k], x, 1, y[k], z[k]);
        return 0;
    };
    ops.nvlinearsumvectorarray = [](int n, double a, Many x, double b, Many y, Many z) {
        for (int k = 0; k < n; ++k) linear_sum(a, x[k], b, y[k], z[k]);
        return 0;
    };
    ops.nvscalevectorarray = [](int n, double* c, Many x, Many z) {
        for (int k = 0; k < n; ++k) scale(c[k], x[k], z[k]);
        return 0;
    };
    ops.nvconstvectorarray = [](int n, double c, Many z) {
        for (int k = 0; k < n; ++k) constant(c, z[k]);
        return 0;
    };
    ops.nvwrmsnormvectorarray = [](int n, Many x, Many w, double* norms) {
        for (int k = 0; k < n; ++k) norms[k] = norm(x[k], w[k]);
        return 0;
    };
    ops.nvscaleaddmultivectorarray = [](int n, int m, double* c, Many x, Many* y, Many* z) {
        for (int k = 0; k < n; ++k)
            for (int j = 0; j < m; ++j) linear_sum(c[j], x[k], 1, y[j][k], z[j][k]);
        return 0;
    };
}

}  // namespace odebayes
