// One integration: AMICI's CVODES solver and event handling, with tolerances for each state.
#pragma once

#include <amici/forwardproblem.h>
#include <amici/solver_cvodes.h>
#include <cvodes/cvodes.h>

#include <functional>
#include <limits>
#include <memory>

#include "equations.h"

namespace odebayes {

// As in library.py.
struct Tolerances {
    double rtol, tangent_rtol;
    // An absolute tolerance is this share of the relative one, times the state's size.
    double absolute_share;
    // The relative rate of change below which a state is steady.
    double drift;
    long max_steps;
};

// One sensitivity equation.
struct Direction {
    int parameter;
    // A large change of that parameter.
    double step;
    std::array<double, STATES> initial{};
};

struct Task {
    Tolerances tolerances;
    double start;
    std::span<double const> times;
    double const *parameters, *initial, *sizes;
    bool const* needed;
    std::span<Direction const> directions;
    // Called for each of `times`, with the states and their sensitivities.
    std::function<void(std::size_t, double const*, amici::AmiVectorArray const&)> record;
};

class Integration final : public amici::CVodeSolver {
  public:
    explicit Integration(bool sensitivities) {
        CVodeSolver::set_linear_solver(ELIMINATES ? amici::LinearSolver::diag
                                                  : amici::LinearSolver::KLU);
        set_stability_limit_flag(false);
        set_internal_sensitivity_method(amici::InternalSensitivityMethod::staggered);
        if (sensitivities) set_sensitivity_order(amici::SensitivityOrder::first);
        linear_->content = &equations_;
        linear_->ops->gettype = [](SUNLinearSolver) { return SUNLINEARSOLVER_DIRECT; };
        linear_->ops->solve = [](SUNLinearSolver self, SUNMatrix, N_Vector x, N_Vector b, double) {
            static_cast<Equations*>(self->content)->solve(at(b), at(x));
            return 0;
        };
    }

    // CVODES goes first, since it refers to members of this class.
    ~Integration() override { solver_memory_.reset(); }

    // False if the solver fails.
    bool integrate(Task const& task) {
        task_ = &task;
        recorded_ = 0;
        try {
            advance();
            return true;
        } catch (std::exception const&) {
            return false;
        }
    }

  private:
    void advance() {
        Task const& task = *task_;
        std::vector<int> moved;
        for (auto const& direction : task.directions) moved.push_back(direction.parameter);
        std::vector<double> values(task.parameters, task.parameters + PARAMETERS);
        values.push_back(1);  // the idle parameter
        equations_.set_free_parameters(values);
        equations_.set_parameter_list(moved);
        equations_.set_initial_state({task.initial, task.initial + STATES});
        equations_.freeze_all_but(task.needed);
        set_max_steps(task.tolerances.max_steps);

        amici::FwdSimWorkspace work(&equations_, this);
        auto& now = work.sol;
        equations_.initialize(task.start, now.x, now.dx, now.sx, work.sdx, false, work.roots_found);
        for (int d = 0; d < std::ssize(task.directions); ++d)
            std::ranges::copy(task.directions[d].initial, now.sx.data(d));
        setup(task.start, &equations_, now.x, now.dx, now.sx, work.sdx);

        // AMICI would stop at every time and copy the model's state, so it is told the last only.
        double end = task.start;
        for (double time : task.times)
            if (std::isfinite(time)) end = time;
        amici::EventHandlingSimulator simulator(&equations_, this, &work, nullptr);
        simulator.run(task.start, nullptr, {end}, false);
        record_until(end, now.x, now.sx);
        if (recorded_ == task.times.size()) return;
        int steps = 0;
        simulator.run_steady_state([&](bool) { return steady(now); }, 1, steps);
        record_until(INFINITY, now.x, now.sx);
    }

    // Returns at `end`, or at a root. An output at that very time waits until the event has fired.
    int solve(double end, int mode) const override {
        if (mode != CV_NORMAL) return CVodeSolver::solve(end, mode);
        while (true) {
            record_until(t_, x_, sx_);
            double const next = std::min(end, task_->times[recorded_]);
            // A rate that follows the clock may have a pulse that only a measurement's time marks.
            set_stop_time(DRIVEN ? next : end);
            int const status = CVodeSolver::solve(next, mode);
            if (status == CV_ROOT_RETURN || reached(t_, end)) return status;
            long steps = 0;
            get_num_steps(memory(), &steps);
            if (steps >= maxsteps_) throw amici::IntegrationFailure(CV_TOO_MUCH_WORK, t_);
            get_state_sensitivity(t_);
        }
    }

    // CVODES cannot step across the last two bits of a time.
    static bool reached(double now, double time) {
        double const rounding = 2 * std::numeric_limits<double>::epsilon();
        return now >= time || time - now < rounding * std::max(std::abs(now), std::abs(time));
    }

    void record_until(double now, amici::AmiVector const& x,
                      amici::AmiVectorArray const& sx) const {
        while (recorded_ < task_->times.size() && reached(now, task_->times[recorded_]))
            task_->record(recorded_++, x.data(), sx);
    }

    bool steady(amici::SolutionState const& now) {
        auto const& [rtol, tangent_rtol, share, drift, max_steps] = task_->tolerances;
        std::array<double, STATES> rates;
        auto slower = [&, sizes = task_->sizes](double limit, double const* values, double floor) {
            return STATES * limit * limit > sum([&](int i) {
                double const relative = rates[i] / (std::abs(values[i]) + floor * sizes[i]);
                return relative * relative;
            });
        };
        equations_.rates(now.t, now.x.data(), rates.data());
        if (!slower(drift, now.x.data(), share)) return false;
        if (nplist()) equations_.linearise(now.t, now.x.data());
        for (int d = 0; d < nplist(); ++d) {
            equations_.tangent_rates(d, now.sx.data(d), rates.data());
            if (!slower(10 * drift, now.sx.data(d), 1 / task_->directions[d].step)) return false;
        }
        return true;
    }

    // The rest replaces steps of AMICI's `setup`. CVODES' callbacks return 1 to ask for a retry.

    static Equations& of(void* data) {
        return *static_cast<Equations*>(static_cast<user_data_type*>(data)->first);
    }

    void* memory() const { return solver_memory_.get(); }

    static void require(int status) {
        if (status != CV_SUCCESS) throw amici::CvodeException(status, "setup");
    }

    void init(double t0, amici::AmiVector const& x0, amici::AmiVector const& dx0) const override {
        if (!get_init_done()) {
            auto rates = [](double t, N_Vector x, N_Vector out, void* data) -> int {
                return !of(data).rates(t, at(x), at(out));
            };
            specialise(x_.get_nvector());
            require(CVodeInit(memory(), rates, t0, x_.get_nvector()));
            set_init_done();
            if (ELIMINATES) attach_elimination();
        }
        CVodeSolver::init(t0, x0, dx0);
        specialise(x_.get_nvector());
    }

    void attach_elimination() const {
        auto factor = [](double t, N_Vector x, N_Vector, SUNMatrix, int, int* renewed,
                         double gamma, void* data, N_Vector, N_Vector, N_Vector) -> int {
            *renewed = true;
            return !of(data).factor(t, at(x), gamma);
        };
        require(CVodeSetLinearSolver(memory(), linear_.get(), matrix_.get()));
        require(CVodeSetLinSysFn(memory(), factor));
        // Where factors are cheap, fresh ones save more in iterations and steps than they cost.
        if (ELIMINATION.size() < 4 * SWEEPS.size()) require(CVodeSetLSetupFrequency(memory(), 10));
    }

    // AMICI allocates nothing for its diagonal solver, which leaves the place to the elimination.
    void diag() const override {}
    void set_dense_jac_fn() const override {}

    void sens_init_1(amici::AmiVectorArray const& sx0,
                     amici::AmiVectorArray const& sdx0) const override {
        if (!get_sens_init_done()) {
            auto rates = [](int count, double t, N_Vector x, N_Vector, N_Vector* tangents,
                            N_Vector* out, void* data, N_Vector, N_Vector) -> int {
                of(data).linearise(t, at(x));
                for (int d = 0; d < count; ++d)
                    if (!of(data).tangent_rates(d, at(tangents[d]), at(out[d]))) return 1;
                return 0;
            };
            specialise(sx_.get_nvector(0));
            N_Vector* start = sx_.get_nvector_array();
            require(CVodeSensInit(memory(), nplist(), CV_STAGGERED, rates, start));
            set_sens_init_done();
        }
        CVodeSolver::sens_init_1(sx0, sdx0);
    }

    void root_init(int count) const override {
        auto roots = [](double t, N_Vector x, double* out, void* data) -> int {
            return !of(data).roots(t, at(x), out);
        };
        require(CVodeRootInit(memory(), count, roots));
    }

    void set_ss_tolerances(double, double) const override {
        auto weights = [](N_Vector x, N_Vector out, void* data) {
            auto const* self = static_cast<user_data_type*>(data)->second;
            Task const& task = *static_cast<Integration const*>(self)->task_;
            double const rtol = task.tolerances.rtol, share = task.tolerances.absolute_share;
            assign(at(out), [=, x = at(x), sizes = task.sizes](int i) {
                return 1 / (rtol * (std::abs(x[i]) + share * sizes[i]));
            });
            return 0;
        };
        require(CVodeWFtolerances(memory(), weights));
    }

    void set_sens_ss_tolerances(double, double const*) const override {
        Tolerances const& tolerances = task_->tolerances;
        amici::AmiVectorArray absolute(STATES, nplist(), sunctx_);
        for (int d = 0; d < nplist(); ++d) {
            double const factor =
                tolerances.tangent_rtol * tolerances.absolute_share / task_->directions[d].step;
            assign(absolute.data(d), [&](int i) { return factor * task_->sizes[i]; });
        }
        require(CVodeSensSVtolerances(memory(), tolerances.tangent_rtol,
                                      absolute.get_nvector_array()));
    }

    Equations equations_;
    Task const* task_ = nullptr;
    mutable std::size_t recorded_ = 0;
    std::shared_ptr<_generic_SUNLinearSolver> linear_{SUNLinSolNewEmpty(sunctx_),
                                                      SUNLinSolFreeEmpty};
    std::shared_ptr<_generic_SUNMatrix> matrix_{SUNMatNewEmpty(sunctx_), SUNMatFreeEmpty};
};

}  // namespace odebayes
