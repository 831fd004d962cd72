//! The registers that each kernel was compiled to use.

use foldhash::HashMap;

use crate::base::error::Result;
use crate::storage::lookup::{Index, Lookup};
use crate::storage::scan::Wanted::Optional;
use crate::storage::tables::Tables;
use crate::trace::source::registers::RecordedRegisters;

/// In the order of `Field::REGISTERS`.
type Registers = [Option<i64>; 3];

pub struct Symbols {
    rows: Lookup,
    known: HashMap<Option<i64>, Registers>,
}

impl Symbols {
    pub fn index(tables: &Tables) -> Result<Index> {
        let wanted = ["arch_vgpr_count", "accum_vgpr_count", "sgpr_count"].map(Optional);
        tables.index("info_kernel_symbol", &wanted)
    }

    pub fn new(index: &Index) -> Result<Self> {
        Ok(Self { rows: index.lookup()?, known: HashMap::default() })
    }

    pub fn registers(&mut self, id: Option<i64>) -> Result<Registers> {
        if let Some(registers) = self.known.get(&id) {
            return Ok(*registers);
        }
        let registers = match self.rows.get(id)? {
            Some(row) => [row.integer(0)?, row.integer(1)?, row.integer(2)?],
            None => Registers::default(),
        };
        Ok(*self.known.entry(id).or_insert(registers))
    }
}

pub fn all_registers(tables: &Tables) -> Result<RecordedRegisters> {
    let mut registers = RecordedRegisters::default();
    let wanted = ["arch_vgpr_count", "accum_vgpr_count"].map(Optional);
    tables.scan("info_kernel_symbol", &wanted)?.for_each(&tables.workers, |row| {
        registers.add_symbol(row.integer(0)?, row.integer(1)?);
        Ok(())
    })?;
    Ok(registers)
}
