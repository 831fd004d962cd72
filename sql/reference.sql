-- Prints docs/reference/sql.md from rocprof_help. `make reference` runs it.
.print "# Reference\n\nThis page is made from `rocprof_help` by `make reference`. The examples run in `target/demo`, after\n`make demo` and `SELECT rocprof_open('after')`.\n"
.print "Times are integer nanoseconds in columns ending `_ns`, except that averages are REAL. Percentages run\nfrom 0 to 100. Lists are JSON text. Unknown values are NULL. A table's arguments are hidden columns:\n`t(x)` and `t WHERE arg = x` mean the same, and NULL means the default. Every table that takes `trace`\nalso takes `from_time`, `to_time` and `window_mode`, which [Traces](traces.md) explains.\n\nAn *extra* column is left out of `SELECT *`, and is computed only when a query names it.\n\n## Tables\n"
SELECT printf('### `%s`%s%s%s```sql%s%s;%s```%s| Column | Type | Meaning |%s|---|---|---|%s%s%s',
  signature, gap, description, gap, nl, example, nl, gap, nl, nl, (
    SELECT group_concat(printf('| `%s` | %s | %s |', json_extract(value, '$.name'),
      json_extract(value, '$.type'), json_extract(value, '$.description')), nl)
    FROM json_each(columns)
    WHERE json_extract(value, '$.name') NOT IN ('trace', 'from_time', 'to_time', 'window_mode')
  ), nl)
FROM rocprof_help, (SELECT char(10) AS nl, char(10, 10) AS gap) WHERE kind = 'table';
.print "## Functions\n\nEvery aggregate is also a window function.\n"
SELECT printf('### `%s`%s%s%s%s```sql%s%s;%s```%s', signature, gap,
  CASE kind WHEN 'aggregate' THEN 'Aggregate. ' ELSE '' END, description, gap, nl, example, nl, nl)
FROM rocprof_help, (SELECT char(10) AS nl, char(10, 10) AS gap) WHERE kind IN ('function', 'aggregate');
.print "## Views\n\nTheir columns are listed in [Moving from ROCm's tools](migration.md).\n\n| View | Rows |\n|---|---|"
SELECT printf('| `%s` | %s |', name, description) FROM rocprof_help WHERE kind = 'view';
