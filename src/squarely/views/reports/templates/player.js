"use strict";
for (const player of document.querySelectorAll(".player")) {
  const [button, slider, output] = player.children;
  const captions = JSON.parse(player.dataset.captions);
  const last = captions.length - 1;
  const shapes = [...player.closest("section").querySelectorAll("[data-frames]")].map(
    (group) => [group.querySelector("use, :scope > path"), JSON.parse(group.dataset.frames)],
  );
  let timer = null;

  const show = (frame) => {
    slider.value = frame;
    output.textContent = captions[frame];
    slider.setAttribute("aria-valuetext", captions[frame]);
    for (const [shape, frames] of shapes) {
      for (const [name, value] of Object.entries(frames[frame])) shape.setAttribute(name, value);
    }
  };
  const pause = () => {
    clearInterval(timer);
    timer = null;
    button.textContent = button.dataset.play;
  };
  const advance = () => {
    show(Math.min(slider.valueAsNumber + 1, last));
    if (slider.valueAsNumber === last) pause();
  };

  slider.addEventListener("input", () => {
    pause();
    show(slider.valueAsNumber);
  });
  button.addEventListener("click", () => {
    if (timer !== null) return pause();
    if (slider.valueAsNumber === last) show(0);
    button.textContent = button.dataset.pause;
    timer = setInterval(advance, Math.min(400, 7000 / captions.length));
  });
}
