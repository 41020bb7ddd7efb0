// The constants of every method's estimate of time. `make fit` writes their values from a card's
// timings in results/, so they describe the formulas' best fit, and are not facts about the card.
//
// Times are in microseconds. The formulas are with each method's plans.
#pragma once

namespace rungs::core {

struct Costs {
  // clang-format off
  // A size is a share of 128 x 256 sums. A request is for one cache line.
  struct TensorCore {
    // Of one K tile.
    double multiply = 0.395;         // for each size
    double idle_columns = 25.1;      // further columns that a tile counts as
    double power_slowdown = 0.627;   // what a busy card adds to that, as a share
    double grouped = 0.961;           // the factor on it where a GPC's pairs share their rows
    double promote = 1.22;           // and E4M3's
    double shortest_step = 0.0887;
    double load_latency = 1.22;      // which the stages in flight divide among them
    double issue = 0.000804;         // for each request that a block makes of TMA
    double issue_straddling = 2.49;  // further requests that a straddling one counts as
    double odd_straddling = 0.979;   // what tiles that start in mid-line count as
    double receive = 0.000929;
    double l2_request = 1.3e-05;     // for each request of any block
    double l2_unmerged = 0.5;      // the share of lone blocks' requests that L2 serves singly
    double l2_delivery = 0.135;      // further requests that each delivery counts as
    double group_request = 9.01e-05;   // for each request of the GPC that has the most large clusters
    // Of a job, and of the whole product.
    double job = 0.495;
    double store_at_once = 0.406;  // for each size of 16-bit results that are not deferred
    double unhidden_box = 0.2;     // for each box of deferred ones that a short K leaves over
    double store_last = 1.81;      // for each size of 16-bit results
    double in_halves = 0.828;      // the factor on that for a tile that ends in halves
    double short_sum = 0.4;        // for each size, over the K tiles, which hide little if few
    double odd_width = 0.15;       // of a tile whose columns are no multiple of 32
    double multicast = 0.45;
    double each_receiver = 0.0475;
    double second_block = 0.223;
    double read_bytes_per_us = 4.19e+06;
    double read_apart = 0.277;     // what reading an operand from several tiles adds, as a share
    double read_together = 0.025;  // the same if their jobs are neighbours
    double read_thin = 0.2;        // and reading it in single cache lines, once blocks drift apart
    double written_bytes_per_us = 4.5e+06;
    // Of adding up parts, in a cluster and through the workspace.
    double cluster_fixed = 0.9;
    double cluster_each_size = 4.51;
    double cluster_each_split = 0.0408;
    double cluster_traffic = 0.0208;  // for each size of all the parts
    double workspace_fixed = 3.14;
    double workspace_each_size = 2.59;
    double workspace_each_split = 0.0959;
    double workspace_traffic = 0.0306;
  } tensor_core;

  // A tile and a K tile are costed for every 128 columns.
  struct Split {
    double bytes_per_us = 2.85e+06;
    double packed_start = 7.99;
    double packed_tile = 2.49;
    double packed_k_tile = 0.879;
    double throttling = 0.2;   // with every SM busy, the power limit lowers the clock
    double without_cluster = 0.06;
    double missing_l2 = 0.16;  // stream-K's shares reach the same panels at different times
    double streamed_start = 5.81;
    double streamed_tile = 2;
    double streamed_k_tile = 0.75;
    double splitting_left = 0.471;
    double unaligned_operand = 0.29;
    double reduce_start = 2.07;
    double reduce_bytes_per_us = 7.4e+06;
    double reduce_each_part = 0.08;
  } split;

  // Fitted beside the split's plans, since `auto` compares the two estimates.
  struct Widened {
    double start = 4.97;
    double multiply = 0.0186;     // a K tile, for each square
    double widen = 0.00299;       // and for each line
    double wait = 0.117;          // what it takes longer if the warpgroup has its SM to itself
    double last_store = 0.06;     // for each square, if no other tile hides it
    double warpgroup = 0.105;     // starting one
    double bytes_per_us = 4e+07;  // of the traffic that the arithmetic does not hide
  } widened;

  // For each million multiply-adds on one SM. Smaller tiles read shared memory more often.
  struct Tuned {
    double large = 4.56;
    double medium = 5.26;
    double small = 6.43;
    double cutting = 2.92;  // in K tiles: storing the parts, and the kernel that adds them
  } tuned;

  // FP64 on its own tensor cores. A K tile takes an SM so long for each sum and each line.
  struct Native {
    double start = 4.52;
    double multiply = 6.08e-05;
    double aligned_line = 0.000504;
    double unaligned_line = 0.000802;
    double lone_k_tile = 0.15;  // and a block that waits for each in turn, so long
    double lone_multiply = 3.5e-05;
    double job = 0.6;
    double store = 0.00022;     // for each sum
    double bytes_per_us = 3.26e+06;
    double reduce_start = 2.53;
    double reduce_stream_k_start = 3.96;
    double reduce_bytes_per_us = 3.99e+06;
  } native;

  // Fitted beside the native plans, since `auto` compares the two estimates.
  struct Int8 {
    double launches = 40;  // of a panel's kernels
    double k_tile = 0.65;  // of half a tile, for one modulus
    double job = 1.4;
    double byte = 1.55;    // for one SM to move, for each value of a box
  } int8;

  // A warpgroup's K tile costs so much for each filter, and so much for gathering.
  struct Convolution {
    double each_filter = 0.00332;
    double gather = 0.164;
    double finish = 0.997;  // of a job, in K tiles
    double reduce_start = 4.41;
    double reduce_floats_per_us = 4.56e+05;
  } convolution;
  // clang-format on
};

}  // namespace rungs::core
