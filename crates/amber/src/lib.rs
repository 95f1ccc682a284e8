//! AmberScript and VkScript compute tests.
