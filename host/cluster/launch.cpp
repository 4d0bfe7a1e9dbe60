#include "host/cluster/launch.hpp"

#include <fmt/format.h>

#include <future>
#include <thread>

#include "host/base/modules.hpp"
#include "host/base/silence.hpp"

namespace ufm {
namespace {

// The innermost launcher comes first: under Slurm, mpirun starts its own daemons with srun.
Index launched_tasks() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const auto value = environment(name)) return parse_integer(*value).value_or(1);
  }
  return 1;
}

// MPI's start waits for every task, and cannot be interrupted. Under `srun -n 2 --pty` only one
// task ever runs this program.
void watch_start(const std::future<void>& started, Index tasks) {
  constexpr const char* hint =
      "If only this one runs ufm, as in a shell from srun --pty, set UFM_MPI=off";
  bool has_said = false;
  Silence silence(60);
  while (started.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) {
    if (silence.is_too_long()) {
      fmt::print(stderr,
                 "ufm: not all of the launcher's {} tasks came within {}. {}; if they are slow to "
                 "start, raise UFM_RANK_TIMEOUT\n",
                 tasks, format_seconds(silence.seconds()), hint);
      std::_Exit(static_cast<int>(ExitCode::machine));
    }
    if (silence.seconds() > 10 && !std::exchange(has_said, true)) {
      fmt::print(stderr, "ufm: waiting for all of the launcher's {} tasks. {}\n", tasks, hint);
    }
  }
}

}  // namespace

std::unique_ptr<Ranks> join_ranks() {
  const Index tasks = launched_tasks();
  if (tasks <= 1 || environment("UFM_MPI") == "off") return std::make_unique<Ranks>();

  // MPI's own plug-ins look for its symbols in the global scope.
  const ModuleEntry entry = load_module(module_path("mpi"), "ufm_start_mpi", true);
  if (entry.address == nullptr) {
    throw MachineError(fmt::format(
        "started as one of {} ranks, but MPI does not load: {}. Load the MPI of this build, which "
        "for a wheel is Open MPI; or build with mpicxx on the PATH; or use --shard with "
        "UFM_MPI=off",
        tasks, entry.error));
  }
  std::unique_ptr<Ranks> ranks;
  {
    std::jthread watch;
    std::promise<void> started;  // Its end releases the watch, even after an exception.
    watch = std::jthread(watch_start, started.get_future(), tasks);
    entry.as<decltype(ufm_start_mpi)>()(ranks);
  }
  if (ranks->size() != tasks) {
    throw MachineError(fmt::format(
        "the launcher started {} tasks, but MPI sees {}: it does not match the MPI of this build. "
        "Try that MPI's mpirun, or srun --mpi=pmix",
        tasks, ranks->size()));
  }
  return ranks;
}

}  // namespace ufm
