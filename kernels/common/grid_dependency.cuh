// The device's side of Grid::overlaps_previous (sm_90). Without that flag, both do nothing.
#pragma once

namespace rungs {

// Returns once the kernel before this one has ended and its writes can be seen.
__device__ inline void wait_for_previous_grid() {
  asm volatile("griddepcontrol.wait;" ::: "memory");
}

// The next kernel may start once every block of this one has called this or exited.
__device__ inline void let_next_grid_start() { asm volatile("griddepcontrol.launch_dependents;"); }

}  // namespace rungs
