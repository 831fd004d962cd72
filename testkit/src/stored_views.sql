-- Stand-ins for the views that rocprofv3 stores in a trace: the same results, reached as theirs
-- are, by joining each event to its name before grouping.
CREATE VIEW named_events AS
  SELECT 'kernel' AS kind, s.display_name AS name, k."end" - k.start AS ns
  FROM rocpd_kernel_dispatch@ k JOIN rocpd_info_kernel_symbol@ s ON s.id = k.kernel_id AND s.guid = k.guid
  UNION ALL SELECT 'copy', s.string, c."end" - c.start
  FROM rocpd_memory_copy@ c JOIN rocpd_string@ s ON s.id = c.name_id AND s.guid = c.guid
  UNION ALL SELECT 'region', s.string, r."end" - r.start
  FROM rocpd_region@ r JOIN rocpd_string@ s ON s.id = r.name_id AND s.guid = r.guid;
CREATE VIEW top (name, total_calls, total_duration, average, percentage) AS
  SELECT name, count(*), sum(ns) / 1e3, sum(ns) / count(*) / 1e3, sum(ns) * 1e2 / (SELECT sum(ns) FROM named_events)
  FROM named_events GROUP BY name ORDER BY 3 DESC;
CREATE VIEW top_kernels (name, total_calls, total_duration, average, percentage) AS
  SELECT name, count(*), sum(ns) / 1e3, sum(ns) / count(*) / 1e3,
    sum(ns) * 1e2 / (SELECT sum("end" - start) FROM rocpd_kernel_dispatch@)
  FROM named_events WHERE kind = 'kernel' GROUP BY name ORDER BY 3 DESC;
CREATE VIEW gpu_work AS
  SELECT guid, agent_id, start, "end" FROM rocpd_kernel_dispatch@
  UNION ALL SELECT guid, dst_agent_id, start, "end" FROM rocpd_memory_copy@;
CREATE VIEW busy (agent_id, type, GpuTime, WallTime, Busy) AS
  SELECT agent_id, type, ns, wall, ns * 1.0 / wall
  FROM (SELECT agent_id, sum("end" - start) AS ns FROM gpu_work GROUP BY agent_id, guid)
  JOIN rocpd_info_agent@ ON id = agent_id, (SELECT max("end") - min(start) AS wall FROM gpu_work);
CREATE VIEW counters_collection AS
  SELECT k.dispatch_id, s.display_name AS kernel_name, k."end" - k.start AS duration,
    p.name AS counter_name, sum(v.value) AS value
  FROM rocpd_pmc_event@ v JOIN rocpd_info_pmc@ p ON p.id = v.pmc_id AND p.guid = v.guid
  JOIN rocpd_event@ e ON e.id = v.event_id AND e.guid = v.guid
  JOIN rocpd_kernel_dispatch@ k ON k.event_id = v.event_id AND k.guid = v.guid
  JOIN rocpd_info_kernel_symbol@ s ON s.id = k.kernel_id AND s.guid = k.guid
  GROUP BY v.guid, k.dispatch_id, p.name, k.agent_id;
