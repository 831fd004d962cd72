-- The views that loading the extension makes. They keep the names, columns and numbers of ROCm's
-- own. Each is a paragraph of one comment line, which is its help, and one statement.
-- The tables are written main.rocprof_..., so that no attached table can stand in for them.

-- Kernels by total time, in microseconds, as in ROCm's view of this name.
CREATE TEMP VIEW top_kernels AS
SELECT name, calls AS total_calls, total_ns / 1000.0 AS total_duration,
  total_ns / calls / 1000.0 AS average, percent AS percentage
FROM main.rocprof_summary WHERE domain = 'kernels' ORDER BY total_ns DESC, name;

-- Kernels, copies and host regions together by total time, in microseconds. PyTorch's operators and Python frames are left out.
CREATE TEMP VIEW top AS
SELECT name, n AS total_calls, ns / 1000.0 AS total_duration, ns / n / 1000.0 AS average,
  ns * 100.0 / sum(ns) OVER () AS percentage
FROM (SELECT name, sum(calls) AS n, sum(total_ns) AS ns FROM main.rocprof_summary
  WHERE +kind IN ('kernel', 'copy', 'region') AND ifnull(domain, '') NOT IN ('operators', 'python')
  GROUP BY name)
ORDER BY ns DESC, name;

-- Each agent's summed time divided by the wall time, as in ROCm's view. With overlapping work it can exceed 1.
CREATE TEMP VIEW busy AS
SELECT agent_id, type, summed_ns AS GpuTime, wall_ns AS WallTime, summed_ns * 1.0 / wall_ns AS Busy
FROM main.rocprof_busy WHERE +process IN (SELECT process FROM main.rocprof_processes WHERE in_totals);

-- Kernels by name, as in `rocpd summary`.
CREATE TEMP VIEW kernels_summary AS
SELECT name AS Name, calls AS Calls, total_ns AS "DURATION (nsec)", avg_ns AS "AVERAGE (nsec)",
  percent AS "PERCENT (INC)", min_ns AS "MIN (nsec)", max_ns AS "MAX (nsec)", stddev_ns AS STD_DEV
FROM main.rocprof_summary WHERE domain = 'kernels' AND by_kind = 0 ORDER BY 3 DESC, 1;

-- Kernels by name, for each process.
CREATE TEMP VIEW kernels_summary_by_rank AS
SELECT pid AS ProcessID, hostname AS Hostname,
  name AS Name, calls AS Calls, total_ns AS "DURATION (nsec)", avg_ns AS "AVERAGE (nsec)",
  percent AS "PERCENT (INC)", min_ns AS "MIN (nsec)", max_ns AS "MAX (nsec)", stddev_ns AS STD_DEV
FROM main.rocprof_summary_by_rank WHERE domain = 'kernels' AND by_kind = 0
ORDER BY 1, process, 5 DESC, 3;

-- Copies by name, as in `rocpd summary`.
CREATE TEMP VIEW memory_copies_summary AS
SELECT name AS Name, calls AS Calls, total_ns AS "DURATION (nsec)", avg_ns AS "AVERAGE (nsec)",
  percent AS "PERCENT (INC)", min_ns AS "MIN (nsec)", max_ns AS "MAX (nsec)", stddev_ns AS STD_DEV
FROM main.rocprof_summary WHERE domain = 'memory_copies' AND by_kind = 0 ORDER BY 3 DESC, 1;

-- Copies by name, for each process.
CREATE TEMP VIEW memory_copies_summary_by_rank AS
SELECT pid AS ProcessID, hostname AS Hostname,
  name AS Name, calls AS Calls, total_ns AS "DURATION (nsec)", avg_ns AS "AVERAGE (nsec)",
  percent AS "PERCENT (INC)", min_ns AS "MIN (nsec)", max_ns AS "MAX (nsec)", stddev_ns AS STD_DEV
FROM main.rocprof_summary_by_rank WHERE domain = 'memory_copies' AND by_kind = 0
ORDER BY 1, process, 5 DESC, 3;

-- Allocations by type, as in `rocpd summary`.
CREATE TEMP VIEW memory_allocations_summary AS
SELECT name AS Name, calls AS Calls, total_ns AS "DURATION (nsec)", avg_ns AS "AVERAGE (nsec)",
  percent AS "PERCENT (INC)", min_ns AS "MIN (nsec)", max_ns AS "MAX (nsec)", stddev_ns AS STD_DEV
FROM main.rocprof_summary WHERE domain = 'memory_allocations' AND by_kind = 0 ORDER BY 3 DESC, 1;

-- Allocations by type, for each process.
CREATE TEMP VIEW memory_allocations_summary_by_rank AS
SELECT pid AS ProcessID, hostname AS Hostname,
  name AS Name, calls AS Calls, total_ns AS "DURATION (nsec)", avg_ns AS "AVERAGE (nsec)",
  percent AS "PERCENT (INC)", min_ns AS "MIN (nsec)", max_ns AS "MAX (nsec)", stddev_ns AS STD_DEV
FROM main.rocprof_summary_by_rank WHERE domain = 'memory_allocations' AND by_kind = 0
ORDER BY 1, process, 5 DESC, 3;

-- Scratch allocations by type, as in `rocpd summary`.
CREATE TEMP VIEW scratch_memory_summary AS
SELECT name AS Name, calls AS Calls, total_ns AS "DURATION (nsec)", avg_ns AS "AVERAGE (nsec)",
  percent AS "PERCENT (INC)", min_ns AS "MIN (nsec)", max_ns AS "MAX (nsec)", stddev_ns AS STD_DEV
FROM main.rocprof_summary WHERE domain = 'scratch_memory' AND by_kind = 0 ORDER BY 3 DESC, 1;

-- Scratch allocations by type, for each process.
CREATE TEMP VIEW scratch_memory_summary_by_rank AS
SELECT pid AS ProcessID, hostname AS Hostname,
  name AS Name, calls AS Calls, total_ns AS "DURATION (nsec)", avg_ns AS "AVERAGE (nsec)",
  percent AS "PERCENT (INC)", min_ns AS "MIN (nsec)", max_ns AS "MAX (nsec)", stddev_ns AS STD_DEV
FROM main.rocprof_summary_by_rank WHERE domain = 'scratch_memory' AND by_kind = 0
ORDER BY 1, process, 5 DESC, 3;

-- Marker ranges and marks by message, as in `rocpd summary`.
CREATE TEMP VIEW markers_summary AS
SELECT name AS Name, calls AS Calls, total_ns AS "DURATION (nsec)", avg_ns AS "AVERAGE (nsec)",
  percent AS "PERCENT (INC)", min_ns AS "MIN (nsec)", max_ns AS "MAX (nsec)", stddev_ns AS STD_DEV
FROM main.rocprof_summary WHERE domain = 'markers' AND by_kind = 0 ORDER BY 3 DESC, 1;

-- Marker ranges and marks by message, for each process.
CREATE TEMP VIEW markers_summary_by_rank AS
SELECT pid AS ProcessID, hostname AS Hostname,
  name AS Name, calls AS Calls, total_ns AS "DURATION (nsec)", avg_ns AS "AVERAGE (nsec)",
  percent AS "PERCENT (INC)", min_ns AS "MIN (nsec)", max_ns AS "MAX (nsec)", stddev_ns AS STD_DEV
FROM main.rocprof_summary_by_rank WHERE domain = 'markers' AND by_kind = 0
ORDER BY 1, process, 5 DESC, 3;

-- HIP calls by name, as in `rocpd summary`.
CREATE TEMP VIEW hip_summary AS
SELECT name AS Name, calls AS Calls, total_ns AS "DURATION (nsec)", avg_ns AS "AVERAGE (nsec)",
  percent AS "PERCENT (INC)", min_ns AS "MIN (nsec)", max_ns AS "MAX (nsec)", stddev_ns AS STD_DEV
FROM main.rocprof_summary WHERE domain = 'hip' AND by_kind = 0 ORDER BY 3 DESC, 1;

-- HIP calls by name, for each process.
CREATE TEMP VIEW hip_summary_by_rank AS
SELECT pid AS ProcessID, hostname AS Hostname,
  name AS Name, calls AS Calls, total_ns AS "DURATION (nsec)", avg_ns AS "AVERAGE (nsec)",
  percent AS "PERCENT (INC)", min_ns AS "MIN (nsec)", max_ns AS "MAX (nsec)", stddev_ns AS STD_DEV
FROM main.rocprof_summary_by_rank WHERE domain = 'hip' AND by_kind = 0
ORDER BY 1, process, 5 DESC, 3;

-- HSA calls by name, as in `rocpd summary`.
CREATE TEMP VIEW hsa_summary AS
SELECT name AS Name, calls AS Calls, total_ns AS "DURATION (nsec)", avg_ns AS "AVERAGE (nsec)",
  percent AS "PERCENT (INC)", min_ns AS "MIN (nsec)", max_ns AS "MAX (nsec)", stddev_ns AS STD_DEV
FROM main.rocprof_summary WHERE domain = 'hsa' AND by_kind = 0 ORDER BY 3 DESC, 1;

-- HSA calls by name, for each process.
CREATE TEMP VIEW hsa_summary_by_rank AS
SELECT pid AS ProcessID, hostname AS Hostname,
  name AS Name, calls AS Calls, total_ns AS "DURATION (nsec)", avg_ns AS "AVERAGE (nsec)",
  percent AS "PERCENT (INC)", min_ns AS "MIN (nsec)", max_ns AS "MAX (nsec)", stddev_ns AS STD_DEV
FROM main.rocprof_summary_by_rank WHERE domain = 'hsa' AND by_kind = 0
ORDER BY 1, process, 5 DESC, 3;

-- RCCL calls by name, as in `rocpd summary`.
CREATE TEMP VIEW rccl_summary AS
SELECT name AS Name, calls AS Calls, total_ns AS "DURATION (nsec)", avg_ns AS "AVERAGE (nsec)",
  percent AS "PERCENT (INC)", min_ns AS "MIN (nsec)", max_ns AS "MAX (nsec)", stddev_ns AS STD_DEV
FROM main.rocprof_summary WHERE domain = 'rccl' AND by_kind = 0 ORDER BY 3 DESC, 1;

-- RCCL calls by name, for each process.
CREATE TEMP VIEW rccl_summary_by_rank AS
SELECT pid AS ProcessID, hostname AS Hostname,
  name AS Name, calls AS Calls, total_ns AS "DURATION (nsec)", avg_ns AS "AVERAGE (nsec)",
  percent AS "PERCENT (INC)", min_ns AS "MIN (nsec)", max_ns AS "MAX (nsec)", stddev_ns AS STD_DEV
FROM main.rocprof_summary_by_rank WHERE domain = 'rccl' AND by_kind = 0
ORDER BY 1, process, 5 DESC, 3;

-- rocDecode calls by name, as in `rocpd summary`.
CREATE TEMP VIEW rocdecode_summary AS
SELECT name AS Name, calls AS Calls, total_ns AS "DURATION (nsec)", avg_ns AS "AVERAGE (nsec)",
  percent AS "PERCENT (INC)", min_ns AS "MIN (nsec)", max_ns AS "MAX (nsec)", stddev_ns AS STD_DEV
FROM main.rocprof_summary WHERE domain = 'rocdecode' AND by_kind = 0 ORDER BY 3 DESC, 1;

-- rocDecode calls by name, for each process.
CREATE TEMP VIEW rocdecode_summary_by_rank AS
SELECT pid AS ProcessID, hostname AS Hostname,
  name AS Name, calls AS Calls, total_ns AS "DURATION (nsec)", avg_ns AS "AVERAGE (nsec)",
  percent AS "PERCENT (INC)", min_ns AS "MIN (nsec)", max_ns AS "MAX (nsec)", stddev_ns AS STD_DEV
FROM main.rocprof_summary_by_rank WHERE domain = 'rocdecode' AND by_kind = 0
ORDER BY 1, process, 5 DESC, 3;

-- rocJPEG calls by name, as in `rocpd summary`.
CREATE TEMP VIEW rocjpeg_summary AS
SELECT name AS Name, calls AS Calls, total_ns AS "DURATION (nsec)", avg_ns AS "AVERAGE (nsec)",
  percent AS "PERCENT (INC)", min_ns AS "MIN (nsec)", max_ns AS "MAX (nsec)", stddev_ns AS STD_DEV
FROM main.rocprof_summary WHERE domain = 'rocjpeg' AND by_kind = 0 ORDER BY 3 DESC, 1;

-- rocJPEG calls by name, for each process.
CREATE TEMP VIEW rocjpeg_summary_by_rank AS
SELECT pid AS ProcessID, hostname AS Hostname,
  name AS Name, calls AS Calls, total_ns AS "DURATION (nsec)", avg_ns AS "AVERAGE (nsec)",
  percent AS "PERCENT (INC)", min_ns AS "MIN (nsec)", max_ns AS "MAX (nsec)", stddev_ns AS STD_DEV
FROM main.rocprof_summary_by_rank WHERE domain = 'rocjpeg' AND by_kind = 0
ORDER BY 1, process, 5 DESC, 3;

-- OpenMP events by name, as in `rocpd summary`.
CREATE TEMP VIEW ompt_summary AS
SELECT name AS Name, calls AS Calls, total_ns AS "DURATION (nsec)", avg_ns AS "AVERAGE (nsec)",
  percent AS "PERCENT (INC)", min_ns AS "MIN (nsec)", max_ns AS "MAX (nsec)", stddev_ns AS STD_DEV
FROM main.rocprof_summary WHERE domain = 'ompt' AND by_kind = 0 ORDER BY 3 DESC, 1;

-- OpenMP events by name, for each process.
CREATE TEMP VIEW ompt_summary_by_rank AS
SELECT pid AS ProcessID, hostname AS Hostname,
  name AS Name, calls AS Calls, total_ns AS "DURATION (nsec)", avg_ns AS "AVERAGE (nsec)",
  percent AS "PERCENT (INC)", min_ns AS "MIN (nsec)", max_ns AS "MAX (nsec)", stddev_ns AS STD_DEV
FROM main.rocprof_summary_by_rank WHERE domain = 'ompt' AND by_kind = 0
ORDER BY 1, process, 5 DESC, 3;

-- One row for each domain. Markers, operators and Python frames nest, so they are excluded from the percentages.
CREATE TEMP VIEW domain_summary AS
SELECT upper(domain) AS Name, calls AS Calls, total_ns AS "DURATION (nsec)", avg_ns AS "AVERAGE (nsec)",
  CASE WHEN ifnull(domain, '') NOT IN ('markers', 'operators', 'python') THEN total_ns * 100.0
    / sum(total_ns * (ifnull(domain, '') NOT IN ('markers', 'operators', 'python'))) OVER () END
  AS "PERCENT (INC)", min_ns AS "MIN (nsec)", max_ns AS "MAX (nsec)", stddev_ns AS STD_DEV
FROM main.rocprof_summary WHERE names = 'none' ORDER BY 3 DESC, 1;

-- One row for each process and domain.
CREATE TEMP VIEW domain_summary_by_rank AS
SELECT pid AS ProcessID, hostname AS Hostname,
  upper(domain) AS Name, calls AS Calls, total_ns AS "DURATION (nsec)", avg_ns AS "AVERAGE (nsec)",
  CASE WHEN ifnull(domain, '') NOT IN ('markers', 'operators', 'python') THEN total_ns * 100.0
    / sum(total_ns * (ifnull(domain, '') NOT IN ('markers', 'operators', 'python'))) OVER (PARTITION BY process) END
  AS "PERCENT (INC)", min_ns AS "MIN (nsec)", max_ns AS "MAX (nsec)", stddev_ns AS STD_DEV
FROM main.rocprof_summary_by_rank WHERE names = 'none' ORDER BY 1, process, 5 DESC, 3;
