// What Python calls: all the courses of one point. Arrays are laid out as in integrator.py.
#include <atomic>
#include <cstdint>
#include <thread>

#include "integration.h"

namespace odebayes {

// As in library.py.
struct Courses {
    long count;
    std::int64_t const* ends;
    double const *starts, *times;
    bool const *needed, *relative;
};

// A course is solved again when a state proves this much smaller than its assumed size.
constexpr double SLACK = 64;
constexpr int PASSES = 6;

static Task task_for(Courses const& courses, long course, Tolerances const& tolerances,
                     double const* parameters, double const* initial, double const* sizes) {
    return {
        .tolerances = tolerances,
        .start = courses.starts[course],
        .times = {courses.times + courses.ends[course], courses.times + courses.ends[course + 1]},
        .parameters = parameters + course * PARAMETERS,
        .initial = initial + course * STATES,
        .sizes = sizes + course * STATES,
        .needed = courses.needed + course * STATES,
    };
}

static bool integrate(Task const& task) {
    // Kept, since building a solver costs as much as a small solve.
    thread_local std::unique_ptr<Integration> solvers[2];
    bool const sensitivities = !task.directions.empty();
    auto& solver = solvers[sensitivities];
    if (!solver) solver = std::make_unique<Integration>(sensitivities);
    return solver->integrate(task);
}

// Stops at the first course that fails.
static bool all_of(long count, int threads, std::function<bool(long)> const& succeeds) {
    std::atomic<long> next = 0;
    std::atomic<bool> fine = true;
    auto work = [&] {
        for (long course = next++; fine && course < count; course = next++)
            if (!succeeds(course)) fine = false;
    };
    std::vector<std::thread> others;
    while (std::ssize(others) + 1 < std::min<long>(threads, count)) others.emplace_back(work);
    work();
    for (auto& other : others) other.join();
    return fine;
}

// A state that starts at zero is taken to reach the smallest start value of its course.
static void guess_sizes(double const* initial, double factor, double* sizes) {
    double smallest = INFINITY;
    for (int i = 0; i < STATES; ++i)
        if (initial[i] != 0) smallest = std::min(smallest, std::abs(initial[i]));
    if (std::isinf(smallest)) smallest = 1;
    for (int i = 0; i < STATES; ++i)
        sizes[i] = std::max(factor * (initial[i] != 0 ? std::abs(initial[i]) : smallest), 1e-250);
}

// Each state's peak, or less where its small values matter. True if the old sizes were too large.
static bool renew_sizes(Task const& task, double const* states, bool const* relative,
                        double* sizes) {
    bool too_large = false;
    for (int i = 0; i < STATES; ++i) {
        double peak = std::abs(task.initial[i]), low = INFINITY;
        for (std::size_t cell = i; cell < task.times.size() * STATES; cell += STATES) {
            double const magnitude = std::abs(states[cell]);
            peak = std::max(peak, magnitude);
            if (relative[cell] && magnitude > 0) low = std::min(low, magnitude);
        }
        if (double const size = std::min(peak, low); task.needed[i] && size > 1e-150) {
            too_large |= size * SLACK < sizes[i];
            sizes[i] = size;
        }
    }
    return too_large;
}

static bool solve_sized(Task task, bool const* relative, double* sizes, double* states) {
    task.record = [=](std::size_t row, double const* x, amici::AmiVectorArray const&) {
        std::copy_n(x, STATES, states + row * STATES);
    };
    for (int pass = 0; pass < PASSES; ++pass) {
        if (!integrate(task)) {
            // Sizes far from the truth, either way, can be what stopped the solver.
            guess_sizes(task.initial, 1e-3, sizes);
            if (!integrate(task)) return false;
            renew_sizes(task, states, relative, sizes);
            break;
        }
        if (!renew_sizes(task, states, relative, sizes)) break;
    }
    return true;
}

// A direction's part in one of the wanted tangents.
struct Share {
    int direction;
    long column;
    double weight;
};

// One equation for each parameter that moves, and one for start values that move alone.
static std::vector<Direction> directions_for(double const* parameter_tangents,
                                             double const* initial_tangents, long width,
                                             std::vector<Share>& shares) {
    std::vector<Direction> directions;
    // For each column, a share whose direction serves no other column.
    std::vector<long> owner(width, -1);
    for (int parameter = 0; parameter < PARAMETERS; ++parameter) {
        long const first = std::ssize(shares);
        double step = 0;
        for (long column = 0; column < width; ++column)
            if (double const weight = parameter_tangents[parameter * width + column]; weight != 0) {
                shares.push_back({int(directions.size()), column, weight});
                step = std::max(step, std::abs(weight));
            }
        if (std::ssize(shares) == first + 1) owner[shares.back().column] = first;
        if (std::ssize(shares) > first) directions.push_back({parameter, step});
    }
    for (long column = 0; column < width; ++column) {
        auto moved = [=](int i) { return initial_tangents[i * width + column]; };
        if (sum([=](int i) { return std::abs(moved(i)); }) == 0) continue;
        if (owner[column] < 0) {
            owner[column] = std::ssize(shares);
            shares.push_back({int(directions.size()), column, 1});
            directions.push_back({PARAMETERS, 1});
        }
        Share const& share = shares[owner[column]];
        assign(directions[share.direction].initial.data(),
               [&](int i) { return moved(i) / share.weight; });
    }
    return directions;
}

#define EXPORTED extern "C" [[gnu::visibility("default")]]

// `sizes` receives those that the states reach. They are guessed at first if `assumed` is null.
EXPORTED bool solve(Courses const* courses, Tolerances const* tolerances, int threads,
                    double const* parameters, double const* initial, double const* assumed,
                    double* sizes, double* states) {
    return all_of(courses->count, threads, [&](long course) {
        Task const task = task_for(*courses, course, *tolerances, parameters, initial, sizes);
        auto is_finite = [](double value) { return std::isfinite(value); };
        if (!finite(task.initial) ||
            !std::all_of(task.parameters, task.parameters + PARAMETERS, is_finite))
            return false;
        double* own = sizes + course * STATES;
        if (assumed) std::copy_n(assumed + course * STATES, STATES, own);
        else guess_sizes(task.initial, 1, own);
        long const first = courses->ends[course] * STATES;
        return solve_sized(task, courses->relative + first, own, states + first);
    });
}

// Adds to `tangents`, which has `width` columns like the other two.
EXPORTED bool sensitivities(Courses const* courses, Tolerances const* tolerances, int threads,
                            double const* parameters, double const* initial, double const* sizes,
                            long width, double const* parameter_tangents,
                            double const* initial_tangents, double* tangents) {
    return all_of(courses->count, threads, [&](long course) {
        std::vector<Share> shares;
        auto const directions =
            directions_for(parameter_tangents + course * PARAMETERS * width,
                           initial_tangents + course * STATES * width, width, shares);
        Task task = task_for(*courses, course, *tolerances, parameters, initial, sizes);
        task.directions = directions;
        task.record = [&](std::size_t row, double const*, amici::AmiVectorArray const& sx) {
            double* out = tangents + (courses->ends[course] + row) * STATES * width;
            for (auto const& [direction, column, weight] : shares) {
                double const* slopes = sx.data(direction);
                for (int i = 0; i < STATES; ++i) out[i * width + column] += weight * slopes[i];
            }
        };
        return directions.empty() || integrate(task);
    });
}

}  // namespace odebayes
