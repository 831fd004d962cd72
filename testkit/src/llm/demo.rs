//! The files of the demo.

use std::path::Path;

use super::{Program, Run, training};
use crate::job::Format;
use crate::tuned;

const MY_COUNTERS: &str = "rocprofiler-sdk:
  counters:
    - name: L2_HIT_PERCENT
      description: Share of L2 requests that hit, in percent.
      definitions:
        - architectures: [gfx942]
          expression: 100 * TCC_HIT_sum / (TCC_HIT_sum + TCC_MISS_sum)
";

/// Writes what the demo and the manual's examples read, in place of any earlier copy.
pub fn write_demo(folder: &Path) -> std::io::Result<()> {
    let fresh = |name: &str| {
        let _ = std::fs::remove_file(folder.join(name));
        folder.join(name)
    };
    for rank in 0..4 {
        for (name, program) in [("before", Program::Server), ("after", Program::UpgradedServer)] {
            Run { rank, tokens: 16, program, counter_pass: None }
                .trace()
                .stored_views()
                .write(fresh(&format!("{name}/rank{rank}_results.db")));
        }
    }
    for pass in 1..=2 {
        Run { rank: 0, tokens: 1, program: Program::UpgradedServer, counter_pass: Some(pass) }
            .trace()
            .write(fresh(&format!("counters/pass_{pass}/rank0_results.db")));
    }
    std::fs::create_dir_all(folder.join("pytorch"))?;
    for (rank, (_, text)) in training::job().texts(Format::Pytorch).into_iter().enumerate() {
        std::fs::write(fresh(&format!("pytorch/rank{rank}.pt.trace.json")), text)?;
    }
    std::fs::create_dir_all(folder.join("pc_samples"))?;
    std::fs::write(fresh("pc_samples/1_results.json"), crate::sampled::json(true, true))?;
    for (name, time, lds) in
        [("gemm_v1", 30_000, tuned::CONFLICTING), ("gemm_v2", 43_500, tuned::UNALIGNED)]
    {
        tuned::gemm(name, time, lds).write(Format::Rocprofv3Csv, folder.join(name));
    }
    tuned::write_thread_trace(&folder.join("thread_trace"), "gemm_v2", 8)?;
    std::fs::write(fresh("my_counters.yaml"), MY_COUNTERS)?;
    std::fs::write(fresh("input.txt"), "pmc: SQ_WAVES FETCH_SIZE\npmc: WRITE_SIZE MfmaUtil\n")
}
