// The generated equations as CVODES calls them, and the linear systems of its Newton iteration.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "dynamics.h"
#include "vectors.h"

namespace odebayes {

// Over a short table, the compiler turns this into straight code with fixed addresses.
template <std::size_t COUNT>
[[gnu::always_inline]] inline void repeat(auto step) {
    if constexpr (COUNT <= 600) {
#pragma GCC unroll 600
        for (int k = 0; k < int{COUNT}; ++k) step(k);
    } else {
        for (int k = 0; k < int{COUNT}; ++k) step(k);
    }
}

using Generated = amici::model_dynamics::Model_dynamics;

class Equations final : public Generated {
  public:
    // AMICI calls these two as well, at events and for KLU.
    void fxdot(double* out, double t, double const* x, double const* p, double const* k,
               double const* h, double const* w) override {
        std::fill_n(out, STATES, 0.0);
        Generated::fxdot(out, t, x, p, k, h, w);
        for (int state : frozen_) out[state] = 0;
    }

    void fdxdotdx_explicit(double* out, double t, double const* x, double const* p,
                           double const* k, double const* h, double const* w) override {
        Generated::fdxdotdx_explicit(out, t, x, p, k, h, w);
        for (int entry : frozen_entries_) out[entry] = 0;
    }

    // The other states keep their start values.
    void freeze_all_but(bool const* needed) {
        frozen_.clear();
        frozen_entries_.clear();
        for (int i = 0; i < STATES; ++i)
            if (!needed[i]) frozen_.push_back(i);
        for (int k = 0; k < std::ssize(BY_STATE) && !frozen_.empty(); ++k)
            if (!needed[BY_STATE[k].row]) frozen_entries_.push_back(k);
    }

    bool rates(double t, double const* x, double* out) {
        fxdot(out, t, x, parameters(), nullptr, flags(), nullptr);
        return finite(out);
    }

    bool roots(double t, double const* x, double* out) {
        std::fill_n(out, ne, 0.0);
        Generated::froot(out, t, x, parameters(), nullptr, flags(), nullptr, nullptr);
        return std::all_of(out, out + ne, [](double value) { return std::isfinite(value); });
    }

    // The partial derivatives that `tangent_rates` uses.
    void linearise(double t, double const* x) {
        fdxdotdx_explicit(by_state_.data(), t, x, parameters(), nullptr, flags(), nullptr);
        fdxdotdp_explicit(by_parameter_.data(), t, x, parameters(), nullptr, flags(), nullptr);
    }

    bool tangent_rates(int direction, double const* __restrict tangent, double* __restrict out) {
        double const* __restrict slopes = by_state_.data();
        std::fill_n(out, STATES, 0.0);
        repeat<BY_STATE.size()>(
            [&](int k) { out[BY_STATE[k].row] += slopes[k] * tangent[BY_STATE[k].column]; });
        int const parameter = state_.plist[direction];
        for (int k = PARAMETER_STARTS[parameter]; k < PARAMETER_STARTS[parameter + 1]; ++k)
            out[PARAMETER_ROWS[k]] += by_parameter_[k];
        for (int state : frozen_) out[state] = 0;
        return finite(out);
    }

    // Factors 1 - gamma J, for the Jacobian J at x.
    bool factor(double t, double const* x, double gamma) {
        fdxdotdx_explicit(by_state_.data(), t, x, parameters(), nullptr, flags(), nullptr);
        double* __restrict a = factors_.data();
        std::fill_n(a, SWEEPS.size(), 0.0);
        std::fill_n(a + SWEEPS.size(), STATES, 1.0);
        for (int k = 0; k < std::ssize(PLACES); ++k) a[PLACES[k]] -= gamma * by_state_[k];
        repeat<ELIMINATION.size()>([&](int k) {
            auto const [target, left, right] = ELIMINATION[k];
            if (left < 0) a[target] = 1 / a[target];
            else if (right < 0) a[target] *= a[left];
            else a[target] -= a[left] * a[right];
        });
        double poison = 0;
#pragma omp simd reduction(+ : poison)
        for (std::size_t k = 0; k < factors_.size(); ++k) poison += 0 * a[k];
        return poison == 0;
    }

    void solve(double const* __restrict right, double* __restrict x) const {
        double const* __restrict a = factors_.data();
        std::copy_n(right, STATES, x);
        repeat<SWEEPS.size()>([&](int k) { x[SWEEPS[k].row] -= a[k] * x[SWEEPS[k].column]; });
        repeat<STATES>([&](int i) { x[i] *= a[SWEEPS.size() + i]; });
    }

  private:
    double const* parameters() const { return state_.unscaled_parameters.data(); }
    double const* flags() const { return state_.h.data(); }

    std::vector<int> frozen_, frozen_entries_;
    std::array<double, BY_STATE.size()> by_state_{};
    std::array<double, PARAMETER_ROWS.size()> by_parameter_{};
    // The entries of SWEEPS, then the inverse of each pivot.
    std::array<double, SWEEPS.size() + STATES> factors_{};
};

}  // namespace odebayes
