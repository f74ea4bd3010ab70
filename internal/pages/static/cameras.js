// Keeps the cameras on the page in step with a drive's videos.

import { Camera } from "./camera.js";

/** @import {Drive, VideoLink} from "./drive.js" */

/**
 * Gives each of a drive's videos a camera, as it is now lined up, and drops the other cameras. A camera whose video is
 * as it was plays on. The new ones have yet to be loaded.
 * @param {Element} parent
 * @param {Drive} drive
 * @param {Camera[]} earlier
 * @param {() => void} onChange
 */
export function updateCameras(parent, drive, earlier, onChange) {
  /** @param {VideoLink} link */
  const cameraFor = (link) => {
    const same = earlier.find((camera) => JSON.stringify(camera.link) === JSON.stringify(link));
    if (same) return same;
    const camera = new Camera(parent, drive.id, link, onChange);
    // The cameras stand in order of name.
    earlier.find((other) => other.link.name > link.name)?.figure.before(camera.figure);
    return camera;
  };
  const current = drive.videos.map(cameraFor);
  for (const camera of earlier) {
    if (!current.includes(camera)) dropCamera(camera);
  }
  return current;
}

/**
 * Takes a camera off the page, and ends its downloads.
 * @param {Camera} camera
 */
function dropCamera(camera) {
  camera.show(undefined, 0);
  camera.figure.remove();
  for (const video of camera.figure.querySelectorAll("video")) {
    video.removeAttribute("src");
    video.load();
  }
}
