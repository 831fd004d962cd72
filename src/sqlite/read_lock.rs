//! A read transaction on one schema.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::database::BUSY_TIMEOUT_MS;
use super::{Db, Statement, Value};
use crate::base::error::Result;
use crate::base::text::identifier;

/// While it lives, no other connection can change the schema's file, and nobody can detach it.
pub struct ReadLock {
    pub db: Arc<Db>,
    pub schema: String,
    /// Changes when a table is made, altered or moved.
    pub schema_version: i64,
    /// Left on its first row, which keeps the transaction open.
    _statement: Mutex<Statement>,
}

impl ReadLock {
    pub fn take(db: Arc<Db>, schema: &str) -> Result<Arc<Self>> {
        // Unlike a SELECT, this takes the lock without parsing the schema.
        let mut statement = db.prepare(&format!("PRAGMA {}.schema_version", identifier(schema)))?;
        let mut waits = 0..BUSY_TIMEOUT_MS;
        while let Err(error) = statement.step() {
            // SQLite waits for a lock by itself, but not for this.
            if !db.met_changing_index() || waits.next().is_none() {
                return Err(error);
            }
            std::thread::sleep(Duration::from_millis(1));
            statement.restart([])?;
        }
        let version =
            statement.values().next().unwrap_or(Value::Null).integer("the schema version")?;
        Ok(Arc::new(Self {
            db,
            schema: schema.into(),
            schema_version: version.unwrap_or(0),
            _statement: Mutex::new(statement),
        }))
    }
}
