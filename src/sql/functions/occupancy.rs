use crate::base::error::{Result, bail, error};
use crate::base::text;
use crate::device::occupancy::{Demand, LARGEST_WORKGROUP, Limits, architectures};
use crate::sql::connection::{Connection, Function};
use crate::sqlite::{Body, Call, Effect, Value};

pub fn function() -> Function {
    Function {
        signature: "rocprof_waves_per_simd(device, workgroup_size, vgprs [, lds_bytes [, sgprs]])",
        about: "The waves of such a kernel that a SIMD can hold, or 0 if it cannot be launched. \
            `vgprs` includes the accumulation registers. It needs no trace.",
        example: "SELECT rocprof_waves_per_simd('MI300X', 256, 128, 16384)",
        arguments: 3..=5,
        effect: Effect::Reads,
        body: Body::Scalar(waves_per_simd),
    }
}

fn waves_per_simd(connection: &Connection, call: &Call) -> Result<Value<'static>> {
    let amount = |position: usize, name: &str| match call.argument(position).integer(name)? {
        Some(amount @ ..0) => Err(error!("expected {name} to be 0 or more, but found {amount}")),
        amount => Ok(amount),
    };
    let size = call.argument(1).integer("workgroup_size")?;
    if let Some(size) = size.filter(|size| !(1..=LARGEST_WORKGROUP).contains(size)) {
        bail!("expected workgroup_size to be from 1 to {LARGEST_WORKGROUP}, but found {size}");
    }
    let vgprs = amount(2, "vgprs")?;
    let lds_bytes = amount(3, "lds_bytes")?.unwrap_or(0);
    let sgprs = amount(4, "sgprs")?.unwrap_or(0);
    if matches!(call.argument(0), Value::Null) {
        return Ok(Value::Null);
    }
    let limits = call.prepared(|| limits(connection, call.argument(0)))?;
    let demand = |(workgroup_size, vgprs)| Demand { workgroup_size, vgprs, sgprs, lds_bytes };
    Ok(size.zip(vgprs).map(|given| limits.occupancy(demand(given)).waves_per_simd).into())
}

fn limits(connection: &Connection, device: &Value) -> Result<Limits> {
    let of_architecture = |name: &str| {
        Limits::of(name).ok_or_else(|| {
            let known = architectures().collect::<Vec<_>>().join(", ");
            error!("the limits of {} are not known; expected one of {known}", text::quote(name))
        })
    };
    if let Value::Text(name) = device {
        let name = name.trim().to_ascii_lowercase();
        if name.starts_with("gfx") {
            return of_architecture(&name);
        }
    }
    let device = connection.device(device)?;
    let mut gpus = device.agents().filter(|agent| agent.gpu.is_some());
    let Some(first) = gpus.next() else {
        bail!("found no such GPU; name a model such as 'MI300X', or see rocprof_agents");
    };
    if let Some(other) = gpus.find(|other| other.name != first.name) {
        bail!(
            "{} and {} differ; give the agent's number as the device",
            first.title(),
            other.title()
        );
    }
    match &first.name {
        Some(name) => of_architecture(name),
        None => bail!("the GPU's architecture was not recorded; name a model such as 'MI300X'"),
    }
}
