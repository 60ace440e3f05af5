//! The state that the set-up begins with.

use std::sync::Arc;

use surely_machine::{
    Access, Address, Base, Content, Engine, File, Hook, Machine, Memory, Origin, Path, Segment, Value,
};
use surely_model::Source;
use surely_term::Domain;

use crate::layout::loaded;
use crate::{Bare, State};

/// The registers that point to a thread's own data, on any processor.
const THREAD_POINTERS: [&str; 5] = ["fs_offset", "gs_offset", "tpidruro", "tpidr_el0", "tp"];
/// The flags that no deferred operation writes.
const OTHER_FLAGS: [&str; 3] = ["df", "qf", "ge"];

impl Bare {
    /// The run before its set-up.
    pub fn start(&self) -> Path<State> {
        let (world, convention) = (&self.world, &self.script.convention);
        let processor = &*world.processor;
        let mut machine =
            Machine::new(world, self.memory(), Address { base: Base::ABSOLUTE, offset: self.entry });
        let named = |names: &'static [&str]| names.iter().filter_map(|name| processor.register(name));
        let others = named(&THREAD_POINTERS).chain(named(&OTHER_FLAGS)).chain([processor.stack_pointer()]);
        for slot in convention.unknown.iter().copied().chain(world.flags()).chain(others) {
            let register = world.register(slot);
            let origin = Origin::number(Source::Uninit, format!("uninit.{}", register.name));
            machine.set(slot, world.draw(origin, register.width, Domain::full(register.width)));
        }
        if let Some(mode) = convention.mode {
            machine.set(mode, self.settings.thumb.unwrap_or_else(|| self.image.is_thumb(self.entry)).into());
        }
        if self.settings.called {
            self.call(&mut machine);
        }
        let state = State {
            script: Default::default(),
            is_setting_up: true,
            allocated: 0,
            draws: 0,
            cycles: Value::Number(0),
        };
        Path { machine, state }
    }

    fn memory(&self) -> Memory {
        let mut memory = Memory::flat();
        for segment in loaded(&self.image).filter(|_| self.settings.load_data) {
            let mut bytes = self.image.contents(segment).to_vec();
            bytes.resize(segment.memory_size as usize, 0);
            memory.preload(segment.address, bytes);
        }
        for (id, segment) in self.image.segments().iter().enumerate() {
            if segment.executable && segment.file_size > 0 {
                let shift = segment.file_offset.wrapping_sub(segment.address);
                let sites = (0..).zip(&self.sites).filter(|(_, (address, _))| segment.contains(*address));
                let hooks =
                    sites.map(|(index, (address, _))| (address.wrapping_add(shift), Hook(index))).collect();
                let file = Arc::new(File {
                    id,
                    bytes: Arc::clone(self.image.bytes()) as _,
                    hooks,
                    is_library: false,
                    is_c_library: false,
                    exceptions: Vec::new(),
                });
                let content = Content::File { file, shift, end: segment.file_offset + segment.file_size };
                let range = segment.address..segment.address + segment.file_size;
                let access = Access { execute: true, ..Access::default() };
                memory.map(&self.world, Base::ABSOLUTE, Segment::new(range, access, content));
            }
        }
        memory
    }

    /// Does what a caller would have done.
    fn call(&self, machine: &mut Machine) {
        let world = &self.world;
        let (processor, caller) = (&*world.processor, Value::Number(self.layout.caller()));
        let thread =
            world.draw(Origin::number(Source::Image, "thread"), world.width, self.layout.thread_pointers());
        for slot in THREAD_POINTERS.into_iter().filter_map(|name| processor.register(name)) {
            machine.set(slot, thread);
        }
        if let Some((slot, address)) = processor.register("gp").zip(self.image.global_pointer()) {
            machine.set(slot, Value::Number(address));
        }
        if let Some(direction) = processor.register("df") {
            machine.set(direction, false.into());
        }
        let mut stack =
            world.draw(Origin::number(Source::Stack, "stack"), world.width, self.layout.stack_pointers());
        match self.script.convention.link {
            Some(link) => machine.set(link, caller),
            None => {
                stack = world.offset(stack, -i64::from(world.word()));
                let stored =
                    machine.store(&mut Engine::new(world, Default::default()), stack, world.word(), caller);
                stored.expect("a flat memory takes every write");
            }
        }
        machine.set(processor.stack_pointer(), stack);
    }
}

#[cfg(test)]
mod tests {
    use surely_machine::Stop;
    use surely_model::{Goal, Problem, Reach};

    use super::*;

    #[test]
    fn an_interrupt_is_noticed_at_the_next_read() {
        let image = Arc::new(surely_image::Image::open(&std::env::current_exe().unwrap()).unwrap());
        let problem = Problem { goals: vec![Reach::new(Goal::Hijack)], ..Problem::default() };
        let bare = Bare::new(&problem, Default::default(), image).unwrap();
        let (mut machine, mut engine) = (bare.start().machine, Engine::new(&bare.world, Default::default()));
        assert!(machine.load(&mut engine, Value::Number(0), 1).is_ok());
        engine.interrupt.raise();
        assert!(matches!(machine.load(&mut engine, Value::Number(0), 1), Err(Stop::GaveUp(_))));
    }
}
