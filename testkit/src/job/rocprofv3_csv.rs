//! rocprofv3's CSV files. Like rocprofv3, it quotes text and escapes nothing.

use super::process::{CPUS, Event, GPUS, Kernel, Process, What};
use super::{TextFile, distinct, lines, position, quoted_header};

const KERNELS: &str = "Kind,Agent_Id,Queue_Id,Stream_Id,Thread_Id,Dispatch_Id,Kernel_Id,\
    Kernel_Name,Correlation_Id,Start_Timestamp,End_Timestamp,LDS_Block_Size,Scratch_Size,\
    VGPR_Count,Accum_VGPR_Count,SGPR_Count,Workgroup_Size_X,Workgroup_Size_Y,Workgroup_Size_Z,\
    Grid_Size_X,Grid_Size_Y,Grid_Size_Z";
const COUNTERS: &str = "Correlation_Id,Dispatch_Id,Agent_Id,Queue_Id,Process_Id,Thread_Id,\
    Grid_Size,Kernel_Id,Kernel_Name,Workgroup_Size,LDS_Block_Size,Scratch_Size,VGPR_Count,\
    Accum_VGPR_Count,SGPR_Count,Counter_Name,Counter_Value,Start_Timestamp,End_Timestamp";
const CALLS: &str =
    "Domain,Function,Process_Id,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp";
const COPIES: &str = "Kind,Direction,Stream_Id,Source_Agent_Id,Destination_Agent_Id,\
    Correlation_Id,Start_Timestamp,End_Timestamp";
const ALLOCATIONS: &str = "Kind,Operation,Agent_Id,Allocation_Size,Address,Correlation_Id,\
    Start_Timestamp,End_Timestamp";
const AGENTS: &str = "Node_Id,Logical_Node_Id,Agent_Type,Cpu_Cores_Count,Simd_Count,\
    Max_Waves_Per_Simd,Lds_Size_In_Kb,Wave_Front_Size,Num_Xcc,Cu_Count,Array_Count,\
    Num_Shader_Banks,Simd_Arrays_Per_Engine,Cu_Per_Simd_Array,Simd_Per_Cu,Gfx_Target_Version,\
    Max_Waves_Per_Cu,Gpu_Id,Name,Vendor_Name,Product_Name,Model_Name";

fn times(event: &Event) -> String {
    format!("{},{}", event.time.start, event.time.end)
}

fn resources(kernel: &Kernel) -> String {
    let [vector, accumulation, scalar] = kernel.registers;
    format!("{},{},{vector},{accumulation},{scalar}", kernel.lds, kernel.scratch)
}

fn agents() -> Vec<String> {
    let cpu = |node| {
        format!(
            r#"{node},{node},"CPU",96,0,0,0,0,1,96,0,0,0,0,0,0,0,0,"AMD EPYC","CPU","AMD EPYC","""#
        )
    };
    let gpu = |node| {
        let names = r#""gfx942","AMD","AMD Instinct MI300X","ip discovery""#;
        format!(
            r#"{node},{node},"GPU",0,1216,8,64,64,8,304,32,32,1,10,4,90402,32,{},{names}"#,
            1000 + node
        )
    };
    (0..CPUS).map(cpu).chain((CPUS..CPUS + GPUS).map(gpu)).collect()
}

pub fn files(process: &Process) -> Vec<TextFile> {
    let [mut kernels, mut counters, mut hip, mut rccl, mut markers, mut copies, mut memory] =
        [const { Vec::new() }; 7];
    let (pid, symbols) = (process.pid, distinct(process.kernels().map(|(.., own)| &own.name)));
    for (index, event, kernel) in process.kernels() {
        let (Event { thread, stream, .. }, name) = (event, &kernel.name);
        let (dispatch, symbol, launch) =
            (index + 1, position(&symbols, name) + 1, event.correlation());
        let place = format!(r#""Agent {}",{}"#, event.node(), event.queue());
        let (grid, size) = (kernel.work_items(), kernel.workgroup_size);
        let (times, resources) = (times(event), resources(kernel));
        kernels.push(format!(
            "\"KERNEL_DISPATCH\",{place},{stream},{thread},{dispatch},{symbol},\"{name}\",\
             {launch},{times},{resources},{size},1,1,{grid},1,1"
        ));
        counters.extend(kernel.sums().map(|(counter, sum)| {
            format!(
                "{launch},{dispatch},{place},{pid},{thread},{grid},{symbol},\"{name}\",{size},\
                 {resources},\"{counter}\",{sum:.6},{times}"
            )
        }));
    }
    for event in &process.events {
        let end = format!("{},{}", event.correlation(), times(event));
        let call =
            |domain, name: &str| format!(r#""{domain}","{name}",{pid},{},{end}"#, event.thread);
        let change = |name: &str, node: i64, bytes: i64, at: i64| {
            format!(
                r#""MEMORY_ALLOCATION","MEMORY_ALLOCATION_{name}",{node},{bytes},"{at:#018x}",{end}"#
            )
        };
        match &event.what {
            What::Allocate(at, bytes) => memory.push(change("ALLOCATE", event.node(), *bytes, *at)),
            What::Free(at, _) => memory.push(change("FREE", 0, 0, *at)),
            What::Range(message) => markers.push(call("MARKER_CORE_RANGE_API", message)),
            What::Call(name) => hip.push(call("HIP_RUNTIME_API_EXT", name)),
            What::Collective(own) => rccl.push(call("RCCL_API", &format!("nccl{}", own.operation))),
            What::Copy(direction, _) => {
                let ((name, from, to), stream) = (event.route(*direction), event.stream);
                copies.push(format!(
                    r#""MEMORY_COPY","{name}",{stream},"Agent {from}","Agent {to}",{end}"#
                ));
            }
            What::Operator(..) | What::Frame(_) | What::FullQueue | What::Kernel(_) => {}
        }
    }
    let files = [
        ("kernel_trace", KERNELS, kernels),
        ("counter_collection", COUNTERS, counters),
        ("hip_api_trace", CALLS, hip),
        ("rccl_api_trace", CALLS, rccl),
        ("marker_api_trace", CALLS, markers),
        ("memory_copy_trace", COPIES, copies),
        ("memory_allocation_trace", ALLOCATIONS, memory),
        ("agent_info", AGENTS, agents()),
    ];
    let file = |(kind, header, rows)| {
        (format!("{}/{pid}_{kind}.csv", process.hostname), lines(quoted_header(header), rows))
    };
    files.into_iter().filter(|(.., rows)| !rows.is_empty()).map(file).collect()
}
