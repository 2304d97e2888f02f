//! Threads: their coordinates, and how they wait for each other.
//!
//! ptoxide runs one block at a time, and each thread of it up to the next barrier, which all must reach. So its
//! barrier serves only to let the other threads run. The kernel's own barriers are counters in shared memory, which a
//! thread polls between such turns. A launch whose blocks may wait for each other runs as one block of ptoxide's.

use super::Names;
use super::writer::{Writer, emit};
use crate::device::WARP_SIZE;
use crate::function::{Config, volume};
use crate::ptx::{Kernel, Type};

const AXES: [&str; 3] = ["x", "y", "z"];

// ptoxide's shared memory holds these two counters, a record for each block, and then each block's own memory.
const FINISHED: &str = "[rig_shared]";
/// The turns that threads have taken since one of them last reached a barrier or its end.
const IDLE_TURNS: &str = "[rig_shared+4]";
const FIRST_RECORD: u64 = 8;
/// After this many idle turns for each thread, they are taken to wait for ever.
const PATIENCE: u64 = 1000;

// A block's record holds these two counters, and then a record for each warp.
const BLOCK_ARRIVALS: &str = "[%rig_block]";
const CLUSTER_ARRIVALS: &str = "[%rig_cluster+4]";
const FIRST_WARP: u64 = 8;

// A warp's record holds these two masks, and then the value that each lane offers to a shuffle.
const WAITING_LANES: &str = "[%rig_warp]";
const EXITED_LANES: &str = "[%rig_warp+4]";
const FIRST_LANE: u64 = 8;
const WARP_RECORD_BYTES: u64 = FIRST_LANE + 4 * WARP_SIZE as u64;

/// The register with the address at which the shared memory of the thread's block starts.
pub const SHARED_BASE: &str = "%rig_shared_base";

pub struct Threads {
    grid: [u32; 3],
    block: [u32; 3],
    cluster: [u32; 3],
    shared_bytes: u64,
    /// How many of the launch's blocks are in one of ptoxide's: one, or all.
    blocks_together: u64,
}

impl Threads {
    pub fn new(kernel: &Kernel, config: Config) -> Self {
        let cluster = config.cluster.or(kernel.required_cluster);
        let blocks_may_wait = config.is_cooperative || cluster.is_some();
        Self {
            grid: config.grid,
            block: config.block,
            cluster: cluster.unwrap_or([1; 3]),
            shared_bytes: (kernel.shared.static_bytes + config.shared_bytes).into(),
            blocks_together: if blocks_may_wait {
                volume(config.grid)
            } else {
                1
            },
        }
    }

    /// The grid to give ptoxide, which has two dimensions. Its y counts through y and z.
    pub fn ptoxide_grid(&self) -> [u32; 2] {
        if self.blocks_together > 1 {
            return [1, 1];
        }
        [self.grid[0], self.grid[1] * self.grid[2]]
    }

    /// The block to give ptoxide. Its y counts through y, z and the blocks that run together.
    pub fn ptoxide_block(&self) -> [u32; 2] {
        let rows = self.block[1] * self.block[2];
        [self.block[0], rows * self.blocks_together as u32]
    }

    fn together(&self) -> u64 {
        volume(self.block) * self.blocks_together
    }

    /// Writes what a thread does first, and adds the special registers to `names`.
    pub fn start(&self, out: &mut Writer, names: &mut Names) {
        let (row, tid_y) = divide(out, "%tid.y", self.block[1]);
        let (block_index, tid_z) = divide(out, &row, self.block[2]);
        let tid = [out.compute("mov.b64", &["%tid.x"]), tid_y, tid_z];
        let (row, ctaid_x) = if self.blocks_together > 1 {
            divide(out, &block_index, self.grid[0])
        } else {
            ("%ctaid.y".to_owned(), out.compute("mov.b64", &["%ctaid.x"]))
        };
        let (ctaid_z, ctaid_y) = divide(out, &row, self.grid[1]);
        let ctaid = [ctaid_x, ctaid_y, ctaid_z];
        for (index, axis) in AXES.into_iter().enumerate() {
            names.insert(format!("%tid.{axis}"), tid[index].clone());
            names.insert(format!("%ntid.{axis}"), self.block[index].to_string());
            names.insert(format!("%ctaid.{axis}"), ctaid[index].clone());
            names.insert(format!("%nctaid.{axis}"), self.grid[index].to_string());
        }
        let cluster_index = self.name_cluster_registers(out, names, &ctaid);
        self.find_records(out, &block_index, &cluster_index);
        let thread = flatten(out, &tid, self.block);
        self.find_warp(out, &thread);
        names.insert("%laneid".into(), "%rig_lane".into());
        names.insert("WARP_SZ".into(), WARP_SIZE.to_string());
    }

    /// Returns the cluster's position in the grid.
    fn name_cluster_registers(
        &self,
        out: &mut Writer,
        names: &mut Names,
        ctaid: &[String; 3],
    ) -> String {
        let clusters = [0, 1, 2].map(|axis| self.grid[axis] / self.cluster[axis]);
        let mut cluster_id = <[String; 3]>::default();
        let mut within = <[String; 3]>::default();
        for (index, axis) in AXES.into_iter().enumerate() {
            (cluster_id[index], within[index]) = divide(out, &ctaid[index], self.cluster[index]);
            names.insert(format!("%clusterid.{axis}"), cluster_id[index].clone());
            names.insert(format!("%nclusterid.{axis}"), clusters[index].to_string());
            names.insert(format!("%cluster_ctaid.{axis}"), within[index].clone());
            names.insert(
                format!("%cluster_nctaid.{axis}"),
                self.cluster[index].to_string(),
            );
        }
        names.insert(
            "%cluster_ctarank".into(),
            flatten(out, &within, self.cluster),
        );
        names.insert("%cluster_nctarank".into(), volume(self.cluster).to_string());
        if self.blocks_together == 1 {
            return "0".into();
        }
        flatten(out, &cluster_id, clusters)
    }

    fn find_records(&self, out: &mut Writer, block_index: &str, cluster_index: &str) {
        let warps = volume(self.block).div_ceil(WARP_SIZE.into());
        let record_bytes = FIRST_WARP + warps * WARP_RECORD_BYTES;
        let records_end = FIRST_RECORD + record_bytes * self.blocks_together;
        let end = records_end + self.shared_bytes * self.blocks_together;
        emit!(out, ".shared .b8 rig_shared[{end}]");
        out.declare(&["%rig_block", "%rig_cluster", SHARED_BASE]);
        emit!(
            out,
            "mad.lo.s64 %rig_block, {block_index}, {record_bytes}, {FIRST_RECORD}"
        );
        emit!(
            out,
            "mad.lo.s64 %rig_cluster, {cluster_index}, {record_bytes}, {FIRST_RECORD}"
        );
        emit!(
            out,
            "mad.lo.s64 {SHARED_BASE}, {block_index}, {}, {records_end}",
            self.shared_bytes
        );
        // The counts of arrivals that end the barriers which this thread reached last. Registers start at 0.
        out.declare(&["%rig_block_goal", "%rig_cluster_goal"]);
    }

    fn find_warp(&self, out: &mut Writer, thread: &str) {
        out.declare(&["%rig_warp", "%rig_lane", "%rig_lane_bit", "%rig_lanes"]);
        let warp = out.shift_right(thread, Type::U32, WARP_SIZE.ilog2());
        emit!(
            out,
            "mad.lo.s64 %rig_warp, {warp}, {WARP_RECORD_BYTES}, %rig_block"
        );
        emit!(out, "add.s64 %rig_warp, %rig_warp, {FIRST_WARP}");
        emit!(out, "and.b64 %rig_lane, {thread}, {}", WARP_SIZE - 1);
        emit!(out, "shl.b64 %rig_lane_bit, 1, %rig_lane");
        // The last warp of a block may lack some lanes.
        let whole_warps = volume(self.block) / u64::from(WARP_SIZE);
        let last_lanes = (1_u32 << (volume(self.block) % u64::from(WARP_SIZE))) - 1;
        let is_whole = out.compute("setp.lt.u64", &[&warp, &whole_warps.to_string()]);
        let lanes = out.select(&is_whole, &u32::MAX.to_string(), &last_lanes.to_string());
        emit!(out, "mov.b64 %rig_lanes, {lanes}");
    }

    /// A thread that has ended goes on taking turns, or the others would never get theirs.
    pub fn finish(&self, out: &mut Writer) {
        update(out, EXITED_LANES, "or.b64", "%rig_lane_bit");
        arrive(out, FINISHED);
        self.wait_for(out, FINISHED, &self.together().to_string());
        emit!(out, "ret");
    }

    /// Lets every other thread run until it too has to wait.
    pub fn take_turns(&self, out: &mut Writer) {
        let turns = update(out, IDLE_TURNS, "add.s64", "1");
        let most = PATIENCE * self.together();
        let is_stuck = out.compute("setp.gt.u64", &[&turns, &most.to_string()]);
        // ptoxide then drops the threads that wait for this one, and none of them is counted as finished.
        emit!(out, "@{is_stuck} ret");
        // ptoxide never releases a thread that is alone at a barrier.
        if self.together() > 1 {
            emit!(out, "bar.sync 0");
        }
    }

    fn wait_for(&self, out: &mut Writer, counter: &str, goal: &str) {
        let again = out.new_label();
        let done = out.new_label();
        out.label(&again);
        let count = out.compute("ld.shared.b32", &[counter]);
        let is_reached = out.compute("setp.ge.u32", &[&count, goal]);
        emit!(out, "@{is_reached} bra {done}");
        self.take_turns(out);
        emit!(out, "bra {again}");
        out.label(&done);
    }

    pub fn sync_block(&self, out: &mut Writer) {
        arrive(out, BLOCK_ARRIVALS);
        emit!(
            out,
            "add.s64 %rig_block_goal, %rig_block_goal, {}",
            volume(self.block)
        );
        self.wait_for(out, BLOCK_ARRIVALS, "%rig_block_goal");
    }

    pub fn arrive_in_cluster(&self, out: &mut Writer) {
        arrive(out, CLUSTER_ARRIVALS);
        let threads = volume(self.block) * volume(self.cluster);
        emit!(
            out,
            "add.s64 %rig_cluster_goal, %rig_cluster_goal, {threads}"
        );
    }

    pub fn wait_in_cluster(&self, out: &mut Writer) {
        self.wait_for(out, CLUSTER_ARRIVALS, "%rig_cluster_goal");
    }

    /// Waits for the lanes in `mask` that have not exited. The first to see them all there releases the others.
    pub fn sync_warp(&self, out: &mut Writer, mask: &str) {
        let again = out.new_label();
        let release = out.new_label();
        let done = out.new_label();
        let members = out.compute("and.b64", &[mask, "%rig_lanes"]);
        update(out, WAITING_LANES, "or.b64", "%rig_lane_bit");
        note_progress(out);

        out.label(&again);
        let waiting = out.compute("ld.shared.b32", &[WAITING_LANES]);
        let still_waits = out.compute("and.b64", &[&waiting, "%rig_lane_bit"]);
        emit!(out, "@!{still_waits} bra {done}");
        let exited = out.compute("ld.shared.b32", &[EXITED_LANES]);
        let present = out.compute("or.b64", &[&waiting, &exited]);
        let absent = out.compute("not.b64", &[&present]);
        let missing = out.compute("and.b64", &[&absent, &members]);
        emit!(out, "@!{missing} bra {release}");
        self.take_turns(out);
        emit!(out, "bra {again}");

        out.label(&release);
        let others = out.compute("not.b64", &[&members]);
        update(out, WAITING_LANES, "and.b64", &others);
        out.label(&done);
    }

    /// `shfl.sync`. Returns the value, and whether the lane that was asked for is in range.
    pub fn shuffle(
        &self,
        out: &mut Writer,
        mode: &str,
        [value, lane, bounds, mask]: [&str; 4],
    ) -> Option<(String, String)> {
        let (source, is_in_range) = source_lane(out, mode, lane, bounds)?;
        let value = out.compute("mov.b64", &[value]);
        let own_slot = out.compute("mad.lo.s64", &["%rig_lane", "4", "%rig_warp"]);
        emit!(out, "st.shared.b32 [{own_slot}+{FIRST_LANE}], {value}");
        self.sync_warp(out, mask);
        let slot = out.compute("mad.lo.s64", &[&source, "4", "%rig_warp"]);
        let result = out.compute("ld.shared.b32", &[&format!("[{slot}+{FIRST_LANE}]")]);
        // No lane may offer its next value before all have read this one.
        self.sync_warp(out, mask);
        Some((result, is_in_range))
    }
}

/// The lane that a shuffle reads, which is the thread's own if the one asked for is out of range.
fn source_lane(out: &mut Writer, mode: &str, lane: &str, bounds: &str) -> Option<(String, String)> {
    let lane = out.compute("and.b64", &[lane, "31"]);
    // `bounds` holds a limit in bits 0 to 4, and in bits 8 to 12 the bits of a lane's number that name its segment.
    let segment_bits = out.shift_right(bounds, Type::U32, 8);
    let other_bits = out.compute("not.b64", &[&segment_bits]);
    let other_bits = out.compute("and.b64", &[&other_bits, "31"]);
    let segment_start = out.compute("and.b64", &["%rig_lane", &segment_bits]);
    let limit = out.compute("and.b64", &[bounds, &other_bits]);
    let limit = out.compute("or.b64", &[&segment_start, &limit]);
    let source = match mode {
        "up" => out.compute("sub.s64", &["%rig_lane", &lane]),
        "down" => out.compute("add.s64", &["%rig_lane", &lane]),
        "bfly" => out.xor("b64", &["%rig_lane", &lane]),
        "idx" => {
            let within = out.compute("and.b64", &[&lane, &other_bits]);
            out.compute("or.b64", &[&segment_start, &within])
        }
        _ => return None,
    };
    let test = if mode == "up" {
        "setp.ge.s64"
    } else {
        "setp.le.s64"
    };
    let is_in_range = out.compute(test, &[&source, &limit]);
    Some((out.select(&is_in_range, &source, "%rig_lane"), is_in_range))
}

fn arrive(out: &mut Writer, counter: &str) {
    update(out, counter, "add.s64", "1");
    note_progress(out);
}

fn note_progress(out: &mut Writer) {
    let zero = out.compute("mov.b64", &["0"]);
    emit!(out, "st.shared.b32 {IDLE_TURNS}, {zero}");
}

/// Changes a word of shared memory, and returns its new value.
fn update(out: &mut Writer, place: &str, opcode: &str, operand: &str) -> String {
    let old = out.compute("ld.shared.b32", &[place]);
    let new = out.compute(opcode, &[&old, operand]);
    emit!(out, "st.shared.b32 {place}, {new}");
    new
}

/// The quotient and the remainder, by repeated subtraction, which suits the small quotients of coordinates.
fn divide(out: &mut Writer, value: &str, divisor: u32) -> (String, String) {
    let rest = out.compute("mov.b64", &[value]);
    let count = out.compute("mov.b64", &["0"]);
    if divisor == 1 {
        return (rest, count);
    }
    let again = out.new_label();
    let done = out.new_label();
    out.label(&again);
    let is_in_range = out.compute("setp.lt.u32", &[&rest, &divisor.to_string()]);
    emit!(out, "@{is_in_range} bra {done}");
    emit!(out, "sub.u32 {rest}, {rest}, {divisor}");
    emit!(out, "add.u32 {count}, {count}, 1");
    emit!(out, "bra {again}");
    out.label(&done);
    (count, rest)
}

/// A position counted through x, then y, then z.
fn flatten(out: &mut Writer, [x, y, z]: &[String; 3], size: [u32; 3]) -> String {
    let row = out.compute("mad.lo.s64", &[z, &size[1].to_string(), y]);
    out.compute("mad.lo.s64", &[&row, &size[0].to_string(), x])
}
