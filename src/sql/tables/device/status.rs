use crate::device::Status;
use crate::sql::tables::common::Table;
use crate::sqlite::table::{Rows, columns};

pub fn table() -> Table<Status> {
    Table {
        name: "rocprof_status",
        about: "What the extension loaded, skipped or failed to load. Look here when a GPU, a \
            counter, a view or a file is missing.",
        example: "SELECT * FROM rocprof_status",
        arguments: Vec::new(),
        columns: columns![row: Status;
            component Text "`topology`, `hsa`, `pc_sampling`, `aqlprofile`, `definitions`, \
                `views`, `trace`, `captures` or `window`"
                => row.component,
            state Text "`ok`, `missing`, `failed`, `built-in`, `passed over`, `set` or `none`"
                => row.state,
            detail Text "The details, such as a path or an error" => &row.detail,
        ],
        rows: Rows::Listed(|connection, _| connection.status().map(Into::into)),
        partition: None,
    }
}
