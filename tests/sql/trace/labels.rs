//! Names to read, and the user's own names for dispatches.

use crate::support::*;

fn label(host: &Host, name: &str) -> String {
    host.value(&format!("SELECT rocprof_label({})", literal(name))).as_str().unwrap().into()
}

#[test]
fn a_launcher_is_named_with_what_it_runs() {
    let host = Host::empty();
    for (name, expected) in [
        ("void ns::scale<float, ns::Tile>(float*) [clone .kd]", "scale"),
        (
            "void at::native::vectorized_elementwise_kernel<4, at::native::FillFunctor<float>, \
             std::array<char*, 1ul> >(int, at::native::FillFunctor<float>, std::array<char*, 1ul>)",
            "vectorized_elementwise_kernel<FillFunctor>",
        ),
        (
            "void at::native::elementwise_kernel<128, 2, at::native::gpu_kernel_impl<at::native::\
             BinaryFunctor<c10::Half, c10::Half, c10::Half, at::native::MulFunctor<float> > >\
             (at::TensorIteratorBase&)::{lambda(int)#1}>(int)",
            "elementwise_kernel<MulFunctor, half>",
        ),
        ("_ZN7ck_tile6kentryILi256ELi2ENS_13FmhaFwdKernelIiEEEEvv.kd", "kentry<FmhaFwdKernel>"),
        ("void mul_mat_vec_q<(ggml_type)12, 1, false>(void const*)", "mul_mat_vec_q<q4_K>"),
        ("void k_bin_bcast<&(op_add(float, float)), float>(float*)", "k_bin_bcast<op_add>"),
        ("void k_bin_bcast<&op_mul, float>(float*)", "k_bin_bcast<op_mul>"),
        (
            "void Kokkos::Impl::hip_parallel_launch_constant_memory<Kokkos::Impl::ParallelFor<\
             LAMMPS_NS::PairEAMKokkos<Kokkos::HIP>, Kokkos::RangePolicy<Kokkos::HIP, \
             LAMMPS_NS::TagPairEAMKernelC<1, 0> >, Kokkos::HIP> >()",
            "hip_parallel_launch_con...<PairEAMKokkos, TagPairEAMKernelC>",
        ),
        (
            "void RAJA::policy::hip::impl::forall_hip_kernel<RAJA::policy::hip::hip_exec<256>, \
             RAJA::Iterators::numeric_iterator<long>, solve(int)::{lambda(long)#2}, long>(long)",
            "forall_hip_kernel<solve#2>",
        ),
        (
            "typeinfo name for sycl::_V1::detail::RoundedRangeKernel<sycl::_V1::item<1, true>, 1, \
             relax()::{lambda(sycl::_V1::id<1>)#1}>",
            "RoundedRangeKernel<relax>",
        ),
        ("__omp_offloading_fd00_4c1a2b_jacobi_l42.kd", "jacobi_l42"),
        ("__omp_offloading_32_9f__Z5saxpyifPf_l7", "saxpy_l7"),
    ] {
        assert_eq!(label(&host, name), expected);
    }
    assert_rows!(host, "SELECT rocprof_label(NULL), rocprof_category(NULL)", [[null, null]]);
}

#[test]
fn names_that_differ_late_get_different_labels() {
    let host = Host::empty();
    let tensile = "Cijk_Alik_Bljk_B_BS_BH_Bias_UserArgs_MT256x128x64_MI16x16x1_WGM";
    let long = "é".repeat(80);
    for (stem, start) in [(tensile, "Cijk_Alik_Bljk_B_BS_MT256x128x64~"), (&long, "ééé")] {
        let [a, b, same] = ["1", "8", "1.kd"].map(|end| label(&host, &format!("{stem}{end}")));
        assert!(a.starts_with(start) && a.chars().count() <= 60, "{a}");
        assert_ne!(a, b);
        assert_eq!(a, same);
    }
}

proptest::proptest! {
    #![proptest_config(cases(40))]

    #[test]
    fn any_name_has_a_label_that_fits(
        names in proptest::collection::vec(
            "(at::|ck::|Kokkos::|kentry<|ReduceOp<|Cijk_A_B_|MT1x|void |\\{lambda\\(\\)#2\\}|::|[<>(),&é _]|x{30}){0,24}",
            50,
        )
    ) {
        let host = Host::empty();
        for name in names {
            assert!(label(&host, &name).chars().count() <= 60, "{name}");
        }
    }
}

#[test]
fn renamed_dispatches_are_apart_by_region_alone() {
    let name = "void launch<int>(int)";
    let host = trace()
        .each(0..5, |trace, at| trace.kernel(name, at * 100..at * 100 + 50 - at))
        .range("step", 0..500)
        .edit(&format!(
            "INSERT INTO rocpd_string@ (id, string)
               VALUES (901, 'axpy'), (902, 'halo_pack'), (903, ''), (904, '{name}');
             UPDATE rocpd_kernel_dispatch@ SET region_name_id = 900 + dispatch_id"
        ))
        .build();
    let by = |names| {
        format!("SELECT name, short_name, calls FROM rocprof_summary WHERE names = '{names}'")
    };
    // An empty name, the kernel's own and a missing one all stand for no name.
    assert_rows!(
        host,
        by("region"),
        [
            ["step", "step", 1],
            ["launch", "launch", 3],
            ["axpy", "axpy", 1],
            ["halo_pack", "halo_pack", 1]
        ]
    );
    assert_rows!(host, by("label"), [["step", "step", 1], ["launch", "launch", 5]]);
}

#[test]
fn json_has_regions_too() {
    let dispatch = |id: i64, external: i64| {
        json!({
            "correlation_id": {"internal": id, "external": external},
            "start_timestamp": id * 100, "end_timestamp": id * 101,
            "dispatch_info": {"kernel_id": 7, "dispatch_id": id},
        })
    };
    let results = json!({"rocprofiler-sdk-tool": [{
        "metadata": {"pid": 5},
        "kernel_symbols": [{"kernel_id": 7, "kernel_name": "k.kd", "formatted_kernel_name": "k()"}],
        "strings": {"correlation_id": {"external": [{"key": 1, "value": "axpy"}]}},
        "buffer_records": {"kernel_dispatch": [dispatch(1, 1), dispatch(2, 0), dispatch(3, 9)]},
    }]});
    let folder = folder();
    let host = Host::on(write(folder.path().join("5_results.json"), results.to_string()));
    let by = |names| format!("SELECT name, calls FROM rocprof_summary WHERE names = '{names}'");
    assert_rows!(host, by("region"), [["k", 2], ["axpy", 1]]);
    assert_rows!(host, by("full"), [["k()", 3]]);
}

#[test]
fn counters_have_their_kernels_label() {
    let host = trace().kernel("void k<&op>(int)", 0..10).counter("SQ_WAVES", &[4.0]).build();
    assert_rows!(host, "SELECT kernel_label FROM rocprof_counter_values", [["k<op>"]]);
    assert_rows!(
        host,
        "SELECT kernel_label FROM rocprof_metrics WHERE formula = 'SQ_WAVES'",
        [["k<op>"]]
    );
}
