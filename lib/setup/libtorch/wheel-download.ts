import { downloadFile } from '../../io/download';
import { logStatus } from '../log-status';

const PROGRESS_INTERVAL_MS = 5_000;

/** Returns the URL of a PyTorch wheel index, such as `cpu`, on PyTorch's site or on a mirror. */
export function getWheelIndexUrl(computePlatform: string): string {
  const baseUrl = process.env.BUNTAI_TORCH_MIRROR || 'https://download.pytorch.org/whl';
  return `${baseUrl.replace(/\/+$/, '')}/${computePlatform}`;
}

/** Downloads `url` to `path`, and logs the received size every `PROGRESS_INTERVAL_MS`. */
export function downloadWheel(url: string, path: string): Promise<void> {
  let lastLogTime = performance.now();
  const onBytes = (receivedBytes: number): void => {
    if (performance.now() - lastLogTime < PROGRESS_INTERVAL_MS) return;
    lastLogTime = performance.now();
    logStatus(`${Math.round(receivedBytes / 1e6)} MB downloaded`);
  };
  return downloadFile(url, path, { onBytes });
}
