//! Fences, semaphores, events, timestamps, and dispatches that never end.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::ptr::null;
use std::time::Duration;

use vulkanalia_sys as vk;

use super::vulkan::{ALL_COMMANDS, next};
use super::{Gpu, exec, exec_command, passes};

const MILLISECOND: u64 = 1_000_000;

#[test]
fn work_waits_for_a_timeline_that_is_signalled_later() {
    passes(|gpu| {
        let ty = info!(SemaphoreTypeCreateInfo { semaphore_type: vk::SemaphoreType::TIMELINE, initial_value: 1 });
        let semaphore = create!(gpu, PFN_vkCreateSemaphore, SemaphoreCreateInfo { next: next(&ty) });
        let binary = create!(gpu, PFN_vkCreateSemaphore, SemaphoreCreateInfo {});
        let point = |semaphore, value| {
            info!(SemaphoreSubmitInfo { semaphore, value, stage_mask: vk::PipelineStageFlags2::ALL_COMMANDS })
        };
        let (points, word) = ([point(semaphore, 5), point(binary, 0), point(semaphore, 9)], gpu.buffer(&[0]));
        let fills = [1, 2].map(|value| {
            let command_buffer = gpu.record(|commands| call!(PFN_vkCmdFillBuffer(commands, word.handle, 0, 4, value)));
            info!(CommandBufferSubmitInfo { command_buffer })
        });
        let batches = [0, 1].map(|at| {
            info!(SubmitInfo2 {
                wait_semaphore_info_count: 1,
                wait_semaphore_infos: &points[at],
                command_buffer_info_count: 1,
                command_buffer_infos: &fills[at],
                signal_semaphore_info_count: 1,
                signal_semaphore_infos: &points[at + 1],
            })
        });
        let fence = create!(gpu, PFN_vkCreateFence, FenceCreateInfo {});
        ok!(PFN_vkQueueSubmit2(gpu.queue, 2, batches.as_ptr(), fence));
        assert_eq!((gpu.wait(fence, 20 * MILLISECOND), word.read()), (vk::Result::TIMEOUT, vec![0]));
        assert_eq!(call!(PFN_vkGetFenceStatus(gpu.device, fence)), vk::Result::NOT_READY);

        let done = create!(gpu, PFN_vkCreateFence, FenceCreateInfo { flags: vk::FenceCreateFlags::SIGNALED });
        ok!(PFN_vkWaitForFences(gpu.device, 2, [fence, done].as_ptr(), vk::FALSE, u64::MAX));
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(Duration::from_millis(20));
                ok!(PFN_vkSignalSemaphore(gpu.device, &info!(SemaphoreSignalInfo { semaphore, value: 5 })));
            });
            ok!(PFN_vkWaitSemaphores(
                gpu.device,
                &info!(SemaphoreWaitInfo { semaphore_count: 1, semaphores: &semaphore, values: &9 }),
                u64::MAX
            ));
        });
        ok!(PFN_vkGetFenceStatus(gpu.device, fence));
        assert_eq!(word.read(), [2]);
    });
}

#[test]
fn events_hold_work_and_timestamps_follow_it() {
    let program = |gpu: &Gpu| {
        let [reached, go] = [(); 2].map(|()| create!(gpu, PFN_vkCreateEvent, EventCreateInfo {}));
        let pool = create!(
            gpu,
            PFN_vkCreateQueryPool,
            QueryPoolCreateInfo { query_type: vk::QueryType::TIMESTAMP, query_count: 2 }
        );
        let (copied, flags) =
            (gpu.buffer(&[0; 8]), vk::QueryResultFlags::_64 | vk::QueryResultFlags::WITH_AVAILABILITY);
        gpu.submit(gpu.record(|commands| {
            call!(PFN_vkCmdResetQueryPool(commands, pool, 0, 2));
            call!(PFN_vkCmdWriteTimestamp(commands, ALL_COMMANDS, pool, 0));
            call!(PFN_vkCmdSetEvent(commands, reached, ALL_COMMANDS));
            call!(PFN_vkCmdWaitEvents(
                commands,
                1,
                &go,
                vk::PipelineStageFlags::HOST,
                ALL_COMMANDS,
                0,
                null(),
                0,
                null(),
                0,
                null()
            ));
            call!(PFN_vkCmdWriteTimestamp2(commands, vk::PipelineStageFlags2::ALL_COMMANDS, pool, 1));
            call!(PFN_vkCmdCopyQueryPoolResults(commands, pool, 0, 2, copied.handle, 0, 16, flags));
        }));
        while call!(PFN_vkGetEventStatus(gpu.device, reached)) != vk::Result::EVENT_SET {}
        let results = |flags| {
            let mut words = [0u64; 4];
            (call!(PFN_vkGetQueryPoolResults(gpu.device, pool, 0, 2, 32, words.as_mut_ptr().cast(), 16, flags)), words)
        };
        assert!(matches!(results(flags), (vk::Result::NOT_READY, [(1..), 1, 0, 0])));
        std::thread::sleep(Duration::from_millis(5));
        ok!(PFN_vkSetEvent(gpu.device, go));
        let (_, times) = results(flags | vk::QueryResultFlags::WAIT);
        assert!(times[2] >= times[0] + 5 * MILLISECOND);
        ok!(PFN_vkQueueWaitIdle(gpu.queue));
        assert_eq!(copied.read(), times.map(|time| [time as u32, (time >> 32) as u32]).as_flattened());
    };
    exec(&[], program).expect(0, &[]);
}

/// It shows that submission does not block, and that a wait keeps its time limit.
fn hang(gpu: &Gpu) -> vk::Fence {
    let body = "layout(binding = 0) buffer B { uint word; };
        void main() {
            while (word != 1) word += 2;
        }";
    let fence =
        gpu.submit(gpu.record(|commands| gpu.kernel(c"spin", 1, body).dispatch(commands, &[gpu.buffer(&[0])], &[], 1)));
    assert_eq!(gpu.wait(fence, MILLISECOND), vk::Result::TIMEOUT);
    fence
}

#[test]
fn a_timeout_loses_the_device_and_names_the_loop() {
    for (flag, status) in [("--device=jit", 0), ("--device=interp", 0), ("--check", 1)] {
        let ran = exec(&[flag, "--timeout", "0.5"], |gpu| {
            assert_eq!(gpu.wait(hang(gpu), u64::MAX), vk::Result::ERROR_DEVICE_LOST);
            assert_eq!(
                call!(PFN_vkQueueSubmit(gpu.queue, 0, null(), Default::default())),
                vk::Result::ERROR_DEVICE_LOST
            );
            println!("the program went on");
        });
        ran.expect(status, &["error[hang]", "`spin`", ":4", "the program went on"]);
    }
}

#[test]
fn destroying_the_device_stops_a_dispatch() {
    let program = |gpu: &Gpu| {
        hang(gpu);
        call!(PFN_vkDestroyDevice(gpu.device, null()));
    };
    exec(&[], program).expect(0, &[]).expect_no("error");
}

#[test]
fn an_interrupt_stops_a_dispatch_even_if_the_program_only_notes_it() {
    extern "C" fn note(_: libc::c_int) {
        // SAFETY: `write` is safe in a signal handler.
        unsafe { libc::write(2, c"noted\n".as_ptr().cast(), 6) };
    }
    let mut command = exec_command(&["--profile"], |gpu| {
        // SAFETY: as above.
        unsafe { libc::signal(libc::SIGINT, note as *const () as usize) };
        let fence = hang(gpu);
        while gpu.wait(fence, 300 * MILLISECOND) == vk::Result::TIMEOUT {
            println!("\nwaiting");
        }
    });
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    for _ in BufReader::new(child.stdout.take().unwrap()).lines().filter(|line| line.as_ref().unwrap() == "waiting") {
        // SAFETY: it is our own child, which has not been waited for.
        unsafe { libc::kill(child.id() as i32, libc::SIGINT) };
    }
    let output = child.wait_with_output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && said.contains("noted") && said.contains("after an interrupt"), "{said}");
}
