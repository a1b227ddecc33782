import pytest
import torch

from pointsplat.render import over, to_linear, to_srgb


def test_srgb_decodes_to_known_values_and_back():
    srgb = torch.tensor([0, 0.02, 0.5, 1])
    torch.testing.assert_close(to_linear(srgb), torch.tensor([0, 0.001548, 0.214041, 1]))
    torch.testing.assert_close(to_srgb(to_linear(srgb)), srgb)


@pytest.mark.parametrize(("convert", "slope"), [(to_srgb, 12.92), (to_linear, 1 / 12.92)])
def test_the_slope_at_and_below_black_is_the_line_segment(convert, slope):
    dark = torch.tensor([0, -0.5], requires_grad=True)
    convert(dark).sum().backward()
    assert dark.grad.tolist() == pytest.approx([slope, slope])


@pytest.mark.parametrize("background", [1.0, torch.ones(3), torch.ones(1, 3, 3)])
def test_over_encodes_before_it_blends(background):
    alpha = torch.tensor([[[0], [0.5], [1]]])
    picture = (alpha * torch.tensor([0.214041, 0, 1, 1])).requires_grad_()
    blended = over(picture, background)
    torch.testing.assert_close(blended, torch.tensor([[[1, 1, 1], [0.75, 0.5, 1], [0.5, 0, 1]]]))
    blended.sum().backward()
    assert picture.grad.isfinite().all()
